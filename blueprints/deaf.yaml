blueprint:
  name: "wsbridge: notify when a source fails"
  description: >-
    Notifies you when a source is disconnected, silent or overloaded, or wsbridge has stopped.
    A source that you switched off is not reported.
  domain: automation
  homeassistant:
    min_version: 2025.4.0
  input:
    sensors:
      name: Sources
      description: The Problem sensor of each, and any of its other problem sensors.
      selector:
        entity:
          filter:
            integration: mqtt
            domain: binary_sensor
            device_class: problem
          multiple: true
    patience:
      name: Wait
      description: A shorter outage, such as a restart, is not reported.
      default:
        minutes: 2
      selector:
        duration:
    actions:
      name: More actions
      description: >-
        Such as a message to your phone. Templates in them can use `title` and `message`.
      default: []
      selector:
        action:

mode: parallel
max: 100

triggers:
  - trigger: state
    id: problem
    entity_id: !input sensors
    from: "off"
    for: !input patience
  # A sensor that has a problem at start-up, or when this is saved, never changes from off.
  - trigger: homeassistant
    id: start
    event: start
  - trigger: event
    id: start
    event_type: automation_reloaded
  - trigger: state
    id: recovered
    entity_id: !input sensors
    to: "off"

variables:
  sensors: !input sensors

conditions:
  - alias: A reload counts only if this automation has not run since it was saved
    condition: template
    value_template: >-
      {{ trigger.platform != 'event'
         or as_timestamp(this.attributes.last_triggered, 0) < as_timestamp(this.last_changed) }}

actions:
  - if:
      - condition: trigger
        id: recovered
    then:
      - action: persistent_notification.dismiss
        data:
          notification_id: "{{ trigger.entity_id }}"
      - stop: The source has recovered
  - variables:
      failing_sensors: >-
        {{ [trigger.entity_id] if trigger.entity_id is defined
           else sensors | reject('is_state', 'off') | list }}
  - if:
      - condition: trigger
        id: start
    then:
      - delay: !input patience
  - repeat:
      for_each: "{{ failing_sensors }}"
      sequence:
        - condition: template
          value_template: "{{ not is_state(repeat.item, 'off') }}"
        - variables:
            title: >-
              {{ device_attr(repeat.item, 'name_by_user') or device_attr(repeat.item, 'name')
                 or repeat.item }} {{ state_attr(repeat.item, 'summary') or 'is unavailable' }}
            message: >-
              {{ state_attr(repeat.item, 'reason') or title if has_value(repeat.item)
                 else 'wsbridge or the MQTT broker is not running' }}
        - action: persistent_notification.create
          data:
            notification_id: "{{ repeat.item }}"
            title: "{{ title }}"
            message: "{{ message | e }}"
        - sequence: !input actions
