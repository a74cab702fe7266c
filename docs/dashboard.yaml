# A dashboard for a source named kitchen. Paste it into a new dashboard's raw configuration editor.
# Captions need `draft` in mqtt.publish, and the device's Caption entity enabled.
views:
  - title: Kitchen
    icon: mdi:microphone
    type: sections
    sections:
      - type: grid
        column_span: 2
        cards:
          - type: markdown
            title: Live captions
            grid_options:
              columns: full
              rows: 4
            # Escaped and inside an HTML block, so that speech is never read as Markdown.
            content: >-
              {% set caption = 'sensor.kitchen_caption' %}
              <h2>{{ states(caption) | e if has_value(caption) }}</h2>
          - type: tile
            entity: switch.kitchen_listening
            name: Listening
          - type: tile
            entity: sensor.kitchen_status
            name: Status
          - type: tile
            entity: binary_sensor.kitchen_speech
            name: Speech
          - type: tile
            entity: sensor.kitchen_delay
            name: Delay
      - type: grid
        cards:
          - type: entities
            title: Meeting
            entities:
              - sensor.kitchen_meeting
              - text.kitchen_meeting_title
              - button.kitchen_start_meeting
              - button.kitchen_pause_meeting
              - button.kitchen_resume_meeting
              - button.kitchen_stop_meeting
