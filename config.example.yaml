# Copy this to config.yaml. Only `sources` is required; the values shown are the defaults,
# except in lists. docs/configuration.md has every key.

sources:
  - name: kitchen               # its slug goes into topics: wsbridge/kitchen/phrase
    microphone: default         # or part of a name from `wsbridge devices`
    area: Kitchen               # in Home Assistant
#     channel_index: 0          # one channel, instead of the downmix
#   - name: porch
#     url: rtsp://camera.local:554/stream
#     username: viewer
#     password: "p@ss#word"     # or !secret NAME, from secrets.yaml, or !env_var NAME
#     accept_commands: false    # true for a microphone or an only source: triggers apply to it
#     verify_tls: true          # for rtsps, https and rtmps; `ca_file` names a private authority
#   - name: hall                # an ESPHome microphone
#     url: http://hall.local/audio/microphones/mic
#     pcm: {sample_rate: 16000}
#   - name: call
#     pipe: /run/call.fifo      # raw s16le, 16 kHz, mono

model:
  name: base                    # tiny, base, small, ..., a Hugging Face id or a directory
  second_pass: auto             # corrects phrases with Parakeet, a 2.5 GB download; or off
  speaker_embedding: auto       # tells voices apart, in meetings and for enrolled speakers
  language: en                  # or auto
  device: auto                  # cpu, cuda
  vocabulary: []                # names to expect, such as [Zigbee]
#   server_url: http://gpu-host:8098  # run the models there; see docs/remote-inference.md
#   server_token: a-long-random-string

engine:
  preset: live                  # or the stitching paper's fast, balanced, accurate
  # Keys that you set here override the preset. docs/tuning.md says when to.
#   window_seconds: 8
#   advance_seconds: 0.4
#   stitching_algorithm: boundary_weighted
#   minimum_word_match: 2
#   discard_previous_words: 10
#   use_weighting: true
#   confidence_threshold: medium
#   draft_words: 20
#   pause_seconds: 0.3          # the silence that ends a sentence

mqtt:
  host: localhost
  port: 1883
#   username: wsbridge
#   password: "secret"
#   tls: false
  base_topic: wsbridge
  publish: [phrase, trigger, speech]   # [trigger] keeps all other talk off the broker
  discovery: true               # Home Assistant finds each source as a device

triggers:
  - id: good_night              # published on wsbridge/kitchen/trigger/good_night
    sentences: ["good night"]
  - id: timer
    sentences: ["(set|start) [a] timer for {1..120:minutes} minute[s]"]
  - id: lights_on
    sentences: ["turn on the {room} light[s]"]
  # - id: help
  #   sentences: [help, "I've fallen"]
  #   match: anywhere
  #   alert: true               # delivered however late, with its sentence
  # - id: job_note
  #   sentences: [take a note]
  #   dictation: {stop_sentences: [end note], silence_timeout_seconds: 5, max_seconds: 300}

lists:
  - name: room
    values: [kitchen, living room]

meetings:
  silence_minutes: 15           # a meeting stops by itself after this much silence
  max_hours: 8
  retention_days: 0             # 0 keeps transcripts until you delete them

# homeassistant:                # Assist's own sentences, with no wake word: see docs/assist.md
#   intents_enabled: true
#   url: http://homeassistant.local:8123
#   token: your-long-lived-token

# slack:
#   token: xoxb-your-bot-token
#   channels:
#     - channel: "#standup"
#       sources: [kitchen]
#       post: meetings          # or phrases, or triggers
#       default: true           # among several channels, for meetings that name none
#     - channel: "#family"
#       post: triggers
#       triggers: [good_night]  # only these
#       mention: here           # or channel, or a member ID
#       post_status: true       # also when a source stops listening, or wsbridge stops

web:
  enabled: true
  port: 8099                    # on loopback; sign in with `wsbridge doctor --sign-in-link`

wyoming:
  enabled: false                # speech to text for Assist
  port: 10300
