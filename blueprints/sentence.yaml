blueprint:
  name: "wsbridge: run actions on a sentence"
  description: Runs actions when someone says a sentence. Nothing goes into the wsbridge config.
  domain: automation
  homeassistant:
    min_version: 2025.4.0
  input:
    sentences:
      name: Sentences
      description: >-
        Such as `good night`, `(close|shut) [the] blinds` or `timer for {1..120:minutes} minutes`.
      selector:
        text:
          multiple: true
    actions:
      name: Actions
      description: >-
        Templates in them can use `text`, `slots`, `speaker`, `source` and `area`.
      selector:
        action:
    sources:
      name: Sources
      description: Leave this empty for every source that accepts commands (`accept_commands`).
      default: []
      selector:
        device:
          filter:
            integration: mqtt
            manufacturer: wsbridge
          multiple: true
    match:
      name: Match
      default: phrase
      selector:
        select:
          options:
            - label: When nothing else is said
              value: phrase
            - label: Anywhere in continuous speech
              value: anywhere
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
        security_sensitive:
          name: Security-sensitive
          description: >-
            Such a command needs silence before and after it. By default that applies to unlocking,
            disarming, and opening a door, gate or garage.
          default: auto
          selector:
            select:
              options:
                - label: Depending on the words
                  value: auto
                - label: Always
                  value: always
                - label: Never
                  value: never
        max_age:
          name: Maximum age
          description: Older messages are ignored. Both hosts need synchronized clocks.
          default: 5
          selector:
            number:
              min: 1
              max: 60
              unit_of_measurement: s

mode: parallel

trigger_variables:
  base_topic: !input base_topic
  sentences: !input sentences
  sources: !input sources
  match: !input match
  security_sensitive: !input security_sensitive

triggers:
  - trigger: mqtt
    id: fired
    topic: "{{ base_topic }}/+/trigger/+"
    value_template: "{{ value_json.trigger }}"
    payload: &trigger_id >-
      {{ (sentences | string | slugify)[:40] }}-{{
         ([sentences, sources, match, security_sensitive] | string | md5)[:8] }}
  # Availability is retained, so this also fires when the automation is saved or enabled.
  - trigger: mqtt
    id: register
    topic: "{{ base_topic }}/bridge/+/availability"
    payload: online
  - trigger: mqtt
    id: register
    topic: "{{ base_topic }}/bridge/sentences/get"
    value_template: "{{ value or 'all' }}"
    payload: all
  - trigger: mqtt
    id: register
    topic: "{{ base_topic }}/bridge/sentences/get"
    payload: *trigger_id
  - trigger: mqtt
    id: refused
    topic: "{{ base_topic }}/bridge/sentences/refused"

variables:
  trigger_id: *trigger_id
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
  - alias: The trigger is not older than max_age
    condition: template
    value_template: >-
      {{ trigger.id != 'fired' or as_timestamp(now()) - as_timestamp(event.time, 0) < max_age }}
  - alias: A rejection names this automation
    condition: template
    value_template: >-
      {{ trigger.id != 'refused' or trigger.payload_json.automation == this.entity_id }}

actions:
  - if:
      - condition: trigger
        id: register
    then:
      - action: persistent_notification.dismiss
        data:
          notification_id: "{{ this.entity_id }}"
      # If every selected source was deleted, an empty list would select all sources.
      - if: "{{ slugs != [] or sources == [] }}"
        then:
          - action: mqtt.publish
            data:
              topic: "{{ base_topic }}/bridge/sentences/set"
              payload: >-
                {% set options = {} if security_sensitive == 'auto'
                   else {'security_sensitive': security_sensitive == 'always'} %}
                {{ {'automation': this.entity_id, 'confirms_matches': true,
                    'trigger': dict(options, id=trigger_id, sentences=sentences, sources=slugs,
                                    match=match)} | to_json }}
      - stop: Sent the sentences to wsbridge
  - if:
      - condition: trigger
        id: refused
    then:
      - action: persistent_notification.create
        data:
          notification_id: "{{ this.entity_id }}"
          title: "wsbridge cannot listen for {{ this.attributes.friendly_name }}"
          message: "{{ trigger.payload_json.reason | e }}"
      - stop: wsbridge refused the sentences
  - sequence: !input actions
