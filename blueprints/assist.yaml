blueprint:
  name: "wsbridge: talk to Assist"
  description: Passes what follows "computer, ..." to Assist, and speaks the reply.
  domain: automation
  homeassistant:
    min_version: 2025.4.0
  input:
    name:
      name: Name
      description: The words that begin a request.
      default: computer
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
      description: Leave this empty to reply in the area of the source.
      default: ""
      selector:
        entity:
          filter:
            domain: media_player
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
    agent:
      name: Conversation agent
      default: conversation.home_assistant
      selector:
        conversation_agent:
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
        allow_security_sensitive:
          name: Allow security-sensitive commands
          description: Also passes on commands for locks, alarms, doors, gates, garages and wsbridge itself.
          default: false
          selector:
            boolean:
        safe_commands:
          name: Safe commands
          description: >-
            These are passed on even for such a device. NAME stands for its name, and ... for any
            further words.
          default:
            - lock the NAME
            - close the NAME
            - shut the NAME
            - close the garage door
            - is ...
            - are ...
          selector:
            text:
              multiple: true
        refusal:
          name: Reply to a refused command
          default: That command is not allowed by voice.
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
  name: !input name
  sentences: "{{ name }} {command}"
  sources: !input sources
  match: phrase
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
  - condition: trigger
    id: fired
  - variables:
      root: "{{ base_topic }}/{{ event.source }}"
      allow_security_sensitive: !input allow_security_sensitive
      safe_commands: !input safe_commands
      refusal: !input refusal
      # Assist's interpretation is unknown here, so the devices that the command names decide.
      # wsbridge adds `security_terms`: sensitive wording, and the aliases that it knows.
      is_refused: >-
        {% set command = event.slots.command | string | slugify %}
        {% set covers = states.cover | selectattr('attributes.device_class', 'defined') | list %}
        {% set classes = ['door', 'garage', 'gate'] %}
        {% set own = integration_entities('mqtt') | select('match', 'switch|button') | list %}
        {% set found = namespace(own=[], is_sensitive=false, is_safe=false) %}
        {% for item in own if is_device_attr(item, 'manufacturer', 'wsbridge') %}
          {% set found.own = found.own + [item] %}
        {% endfor %}
        {% set entrances = covers | selectattr('attributes.device_class', 'in', classes) | list %}
        {% set names = expand(states.lock, states.alarm_control_panel, entrances, found.own)
           | map(attribute='name') | list %}
        {% set terms = (names + event.security_terms | default([])) | map('slugify')
           | select | select('in', command) | list %}
        {% set other_names = expand(states.light, states.fan, states.climate, states.media_player,
             covers | rejectattr('attributes.device_class', 'in', classes) | list)
           | map(attribute='name') | map('slugify') | select('in', command) | list if terms else [] %}
        {# A term does not count within a longer name, such as "Front door light". #}
        {% for term in terms %}
          {% set longer_names = other_names | select('contains', term) | reject('eq', term) | list %}
          {% if term in command | regex_replace(longer_names | join('|') or '^$', '') %}
            {% set found.is_sensitive = true %}
          {% endif %}
          {% for item in safe_commands %}
            {% set pattern = item.replace('NAME', term) | slugify ~ ('_' if item.endswith('...') else '$') %}
            {% set found.is_safe = found.is_safe or command is match(pattern) %}
          {% endfor %}
        {% endfor %}
        {{ found.is_sensitive and not found.is_safe and not allow_security_sensitive }}
  - alias: The command is allowed
    if: "{{ not is_refused }}"
    then:
      - action: conversation.process
        data:
          text: "{{ event.slots.command }}"
          agent_id: !input agent
        response_variable: reply
  - variables:
      message: >-
        {{ refusal if is_refused else reply.response.speech.get('plain', {}).get('speech', '') }}
      selected_player: !input player
      area: >-
        {% for device in integration_entities('mqtt') | map('device_id') | select | unique
           if ('mqtt', base_topic ~ '/' ~ event.source | default('')) in device_attr(device, 'identifiers')
        %}{{ area_name(device) }}{% else %}{{ event.area | default(none) }}{% endfor %}
      # 1048576 is the feature flag of a player that supports announcements.
      player: >-
        {% set players = area_entities(area | string) | select('match', 'media_player\\.')
           | select('has_value') | sort %}
        {% for item in players
           if not selected_player and state_attr(item, 'supported_features') | bitwise_and(1048576)
        %}{{ item if loop.first else '' }}{% else %}{{ selected_player }}{% endfor %}
  - alias: There is a reply, and the speech was a command and not "computer games are fun"
    condition: template
    value_template: >-
      {{ message != '' and player != ''
         and (is_refused or reply.response.data.get('code') != 'no_intent_match') }}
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
