blueprint:
  name: "wsbridge: announce a meeting"
  description: Tells the room when transcription starts, and when it resumes after a pause.
  domain: automation
  homeassistant:
    min_version: 2025.4.0
  input:
    source:
      name: Source
      description: One of the sources in the room.
      selector:
        device:
          filter:
            integration: mqtt
            manufacturer: wsbridge
    voice:
      name: Text-to-speech engine
      selector:
        entity:
          filter:
            domain: tts
    player:
      name: Speaker
      selector:
        entity:
          filter:
            domain: media_player
    announcement:
      name: Announcement
      description: A template here can use the meeting's `title`.
      default: This meeting is now being transcribed.
      selector:
        text:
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
          description: Older messages are ignored. Both hosts need synchronized clocks.
          default: 30
          selector:
            number:
              min: 1
              max: 60
              unit_of_measurement: s

mode: single
max_exceeded: silent

trigger_variables:
  base_topic: !input base_topic

triggers:
  - trigger: mqtt
    topic: "{{ base_topic }}/+/meeting"
    value_template: "{{ 'active' if value_json.event in ['started', 'resumed'] else '' }}"
    payload: active

variables:
  player: !input player
  source: !input source
  root: "{{ (device_attr(source, 'identifiers') or [['']]) | first | last }}"
  max_age: !input max_age
  title: "{{ (trigger.payload_json | default({})).title | default('', true) }}"
  message: !input announcement

conditions:
  - alias: The event is for the selected source
    condition: template
    value_template: "{{ trigger.topic == root ~ '/meeting' }}"
  - alias: The event is not older than max_age
    condition: template
    value_template: >-
      {% set meeting = trigger.payload_json %}
      {{ as_timestamp(now()) - as_timestamp(meeting.start, 0) - meeting.seconds < max_age }}

actions:
  - alias: Speak, with triggers suppressed in the player's area
    sequence:
      - variables:
          was_playing: "{{ is_state(player, 'playing') }}"
          # An upper estimate. Across scripts, bytes predict duration better than characters.
          duration_seconds: "{{ [4 + (message | string).encode() | length / 11, 300] | min }}"
          # A source is held unless it is known to be in another area than the player.
          root_topics: >-
            {% set devices = integration_entities('mqtt') | map('device_id') | select | unique
               | select('is_device_attr', 'manufacturer', 'wsbridge') | list %}
            {% set nearby = devices | select('is_device_attr', 'area_id', area_id(player)) | list
               + devices | select('is_device_attr', 'area_id', none) | list %}
            {{ (nearby if area_id(player) else devices)
               | map('device_attr', 'identifiers') | map('first') | map('last')
               | list | union([root]) }}
      - repeat:
          for_each: "{{ root_topics }}"
          sequence:
            - action: mqtt.publish
              data:
                topic: "{{ repeat.item }}/hold/set"
                payload: "{{ {'id': context.id, 'seconds': duration_seconds + 15} | to_json }}"
      - action: tts.speak
        target:
          entity_id: !input voice
        data:
          media_player_entity_id: "{{ player }}"
          message: "{{ message }}"
          cache: false
      # Falls back to the estimate if the player was already playing, or reports no state.
      - wait_template: "{{ not was_playing and is_state(player, 'playing') }}"
        timeout: "{{ duration_seconds }}"
      - if: "{{ wait.completed }}"
        then:
          - repeat:
              for_each: "{{ root_topics }}"
              sequence:
                - action: mqtt.publish
                  data:
                    topic: "{{ repeat.item }}/hold/set"
                    payload: "{{ {'id': context.id, 'seconds': 2 * duration_seconds} | to_json }}"
          - wait_template: "{{ states(player) not in ['playing', 'buffering'] }}"
            timeout: "{{ 2 * duration_seconds }}"
      - repeat:
          for_each: "{{ root_topics }}"
          sequence:
            - action: mqtt.publish
              data:
                topic: "{{ repeat.item }}/hold/set"
                payload: "{{ {'id': context.id, 'seconds': 0.3} | to_json }}"
