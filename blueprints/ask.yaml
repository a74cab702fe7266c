blueprint:
  name: "wsbridge: ask a question"
  description: Asks aloud, listens for the answer, and runs the actions for yes or for no.
  domain: automation
  homeassistant:
    min_version: 2025.4.0
  input:
    when:
      name: When to ask
      selector:
        trigger:
    only_if:
      name: Only if
      default: []
      selector:
        condition:
    question:
      name: Question
      selector:
        text:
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
    source:
      name: Source
      description: The one that listens for the answer.
      selector:
        device:
          filter:
            integration: mqtt
            manufacturer: wsbridge
    on_yes:
      name: On yes
      default: []
      selector:
        action:
    on_no:
      name: On no
      default: []
      selector:
        action:
    otherwise:
      name: On any other answer, or none
      description: >-
        Templates in them can use `answer`, `speaker` and `reason`. If there was no answer,
        `answer` is empty and `reason` says why.
      default: []
      selector:
        action:
    answers:
      name: Answers
      description: An answer counts only if it holds nothing but these words.
      collapsed: true
      input:
        yes_words:
          name: Words for yes
          description: Leave out words that people say in any conversation, such as "okay" or "sure".
          default: ["yes", yes do it, yes go ahead, yes of course]
          selector:
            text:
              multiple: true
        no_words:
          name: Words for no
          default: ["no", nope, not now, not yet, "don't", do not, leave it]
          selector:
            text:
              multiple: true
        polite_words:
          name: Words to ignore
          default: [please, thanks, thank you, ok, okay, oh, um, uh, well]
          selector:
            text:
              multiple: true
        allowed_speakers:
          name: Allowed speakers
          description: >-
            If set, only these enrolled speakers can answer yes or no. Any other or uncertain
            voice counts as another answer. A recording of a voice can pass.
          default: []
          selector:
            text:
              multiple: true
        seconds:
          name: Time to begin answering
          default: 8
          selector:
            number:
              min: 1
              max: 60
              unit_of_measurement: s
    advanced:
      name: Advanced
      collapsed: true
      input:
        max_age:
          name: Maximum age
          description: Older messages are ignored. Both hosts need synchronized clocks.
          default: 5
          selector:
            number:
              min: 1
              max: 60
              unit_of_measurement: s

mode: single
max_exceeded: silent

triggers: !input when

variables:
  source: !input source
  root: "{{ (device_attr(source, 'identifiers') or [['']]) | first | last }}"
  voice: !input voice
  player: !input player
  message: !input question
  yes_words: !input yes_words
  no_words: !input no_words
  polite_words: !input polite_words
  allowed_speakers: !input allowed_speakers
  seconds: !input seconds
  max_age: !input max_age

conditions:
  - alias: The trigger is not an entity becoming available after a restart
    condition: template
    value_template: >-
      {% set previous = trigger.from_state %}
      {{ previous is not defined
         or previous is not none and previous.state != 'unavailable'
         and (previous.state != 'unknown' or previous.domain in ['event', 'button', 'input_button']) }}
  - and: !input only_if

actions:
  - alias: The player and TTS engine are available, so that the question is audible
    condition: template
    value_template: "{{ has_value(player) and not is_state(voice, 'unavailable') }}"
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
          cache: true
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
  - variables:
      reply: {}
  # A source that cannot listen replies at once, so subscribe before asking.
  - parallel:
      - sequence:
          - wait_for_trigger:
              - trigger: mqtt
                topic: "{{ root }}/answer"
                value_template: "{{ value_json.request }}"
                payload: "{{ context.id }}"
            timeout: "{{ seconds + 30 }}"
          - variables:
              reply: "{{ wait.trigger.payload_json if wait.trigger else {} }}"
      - sequence:
          - delay: 0.3 # The hold lasts this long anyway
          - action: mqtt.publish
            data:
              topic: "{{ root }}/ask/set"
              payload: "{{ {'request': context.id, 'seconds': seconds} | to_json }}"
  - variables:
      reason: >-
        {% if not reply %} unavailable
        {% elif reply.reason | default(none) %} {{ reply.reason }}
        {% elif as_timestamp(now()) - as_timestamp(reply.end, 0) >= max_age %} expired
        {% endif %}
  - variables:
      answer: "{{ '' if reason else reply.text | default('') }}"
      speaker: "{{ reply.speaker | default(none) }}"
  - variables:
      meaning: >-
        {% macro build_pattern(choices) -%}
          (({{ choices | map('slugify') | join('|') }})_)+$
        {%- endmacro %}
        {% set words = answer | string | slugify ~ '_' %}
        {% if answer == '' or words is match(build_pattern(polite_words)) %} other
        {% elif allowed_speakers and (speaker is none or speaker | string | lower
           not in allowed_speakers | map('string') | map('trim') | map('lower')) %} other
        {% elif words is match(build_pattern(no_words + polite_words)) %} refusal
        {% elif words is match(build_pattern(yes_words + polite_words))
             and '?' not in answer | string %} consent
        {% else %} other
        {% endif %}
  - choose:
      - conditions: "{{ meaning == 'consent' }}"
        sequence: !input on_yes
      - conditions: "{{ meaning == 'refusal' }}"
        sequence: !input on_no
    default: !input otherwise
