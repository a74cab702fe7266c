blueprint:
  name: "wsbridge: run actions on a trigger"
  description: Runs actions when a trigger from the wsbridge config is spoken.
  domain: automation
  homeassistant:
    min_version: 2025.4.0
  input:
    trigger_id:
      name: Trigger
      description: Its id in the wsbridge config, such as good_night.
      selector:
        text:
    actions:
      name: Actions
      description: >-
        Templates in them can use `text`, `slots`, `speaker`, `source` and `area`.
      selector:
        action:
    sources:
      name: Sources
      description: Leave this empty for every source to which the trigger applies.
      default: []
      selector:
        device:
          filter:
            integration: mqtt
            manufacturer: wsbridge
          multiple: true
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
        max_age:
          name: Maximum age
          description: Older messages, except alerts, are ignored. Both hosts need synchronized clocks.
          default: 5
          selector:
            number:
              min: 1
              max: 60
              unit_of_measurement: s

mode: parallel
max: 1000 # The run of an alert lasts an hour.

trigger_variables:
  base_topic: !input base_topic
  trigger_id: !input trigger_id

triggers:
  - trigger: mqtt
    id: fired
    topic: "{{ base_topic }}/+/trigger/{{ trigger_id | trim }}"

variables:
  sources: !input sources
  slugs: >-
    {{ sources | map('device_attr', 'identifiers') | select | map('first') | map('last')
       | map('regex_replace', '.*/') | list }}
  max_age: !input max_age
  event: "{{ trigger.payload_json if trigger.id | default('') == 'fired' else {} }}"
  text: "{{ event.text | default('') }}"
  slots: "{{ event.slots | default({}) }}"
  source: "{{ event.source | default('') }}"
  speaker: "{{ event.speaker | default(none) }}"
  area: >-
    {% for device in integration_entities('mqtt') | map('device_id') | select | unique
       if ('mqtt', base_topic ~ '/' ~ event.source | default('')) in device_attr(device, 'identifiers')
    %}{{ area_name(device) }}{% else %}{{ event.area | default(none) }}{% endfor %}

conditions:
  - alias: The trigger is an alert, or not older than max_age
    condition: template
    value_template: >-
      {{ event.alert | default(false)
         or as_timestamp(now()) - as_timestamp(event.time, 0) < max_age }}
  - alias: The trigger is from a selected source
    condition: template
    value_template: "{{ not sources or event.source in slugs }}"

actions:
  - alias: Acknowledge an alert or dictation, so that wsbridge does not repeat it
    if: "{{ event.alert is defined }}"
    then:
      - action: mqtt.publish
        continue_on_error: true
        data:
          topic: "{{ base_topic }}/bridge/receipt"
          payload: "{{ event.id }}"
  # A receipt can be lost or late. An automation has no storage, so each run keeps its alert's id.
  - alias: Stop if an earlier run has handled this alert
    if: "{{ event.redelivered | default(false) }}"
    then:
      - delay: 0.2 # The earlier copy may have arrived at the same time.
      - event: wsbridge_alert_query
        event_data: &alert_key
          key: "{{ this.entity_id }}/{{ event.id }}"
      - wait_for_trigger:
          - trigger: event
            event_type: wsbridge_alert_handled
            event_data: *alert_key
        timeout: 0.5
      - if: "{{ wait.completed }}"
        then:
          - stop: The alert is a duplicate
  - parallel:
      - sequence: !input actions
      - alias: Answer the queries of later runs
        repeat:
          while: "{{ event.alert | default(false) }}"
          sequence:
            - wait_for_trigger:
                - trigger: event
                  event_type: wsbridge_alert_query
                  event_data: *alert_key
              timeout:
                hours: 1
            - if: "{{ not wait.completed }}"
              then:
                - stop: No duplicate has arrived
            - delay: 0.1 # The later run subscribes after its query.
            - event: wsbridge_alert_handled
              event_data: *alert_key
