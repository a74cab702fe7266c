blueprint:
  name: "wsbridge: add a dictation to a to-do list"
  description: >-
    Adds the slot `text` of a trigger from the wsbridge config to a to-do list, however late it
    arrives.
  domain: automation
  homeassistant:
    min_version: 2025.4.0
  input:
    trigger_id:
      name: Trigger
      description: The id of a trigger with `dictation`, or with `{text}` in its sentence.
      selector:
        text:
    todo_list:
      name: To-do list
      selector:
        entity:
          filter:
            domain: todo
    advanced:
      name: Advanced
      collapsed: true
      input:
        base_topic:
          name: Base topic
          description: The value of mqtt.base_topic in the wsbridge config.
          default: wsbridge
          selector:
            text:

mode: queued
max: 100

trigger_variables:
  base_topic: !input base_topic
  trigger_id: !input trigger_id

triggers:
  - trigger: mqtt
    topic: "{{ base_topic }}/+/trigger/{{ trigger_id | trim }}"

conditions:
  - alias: The trigger has text
    condition: template
    value_template: "{{ trigger.payload_json.slots.text | default('') != '' }}"

actions:
  - variables:
      lists: {}
  - alias: The list may have the item already, if its receipt was lost or late
    if: "{{ trigger.payload_json.redelivered | default(false) }}"
    then:
      - action: todo.get_items
        target:
          entity_id: !input todo_list
        data:
          status: needs_action
        response_variable: lists
  - if: >-
      {% set items = (lists.values() | first)['items'] if lists else [] %}
      {{ trigger.payload_json.slots.text | string not in items | map(attribute='summary') }}
    then:
      - action: todo.add_item
        target:
          entity_id: !input todo_list
        data:
          item: "{{ trigger.payload_json.slots.text }}"
  - alias: Acknowledge the dictation, so that wsbridge does not repeat it
    action: mqtt.publish
    data:
      topic: "{{ base_topic }}/bridge/receipt"
      payload: "{{ trigger.payload_json.id }}"
