name: wsbridge
version: 0.11.0
slug: wsbridge
description: Live local speech to text from microphones and cameras, for automations and Slack
arch: [aarch64, amd64]

audio: true
services: ["mqtt:want"]
discovery: [wyoming]
homeassistant_api: true # used only with homeassistant.intents_enabled
map:
  - type: addon_config # read-only, for certificates and models of the user's own
  - type: ssl # read-only, for the certificate of the tablets' port
ports:
  8443/tcp: null # closed until the user opens it
ports_description:
  8443/tcp: HTTPS for tablets that send their microphone
ingress: true
ingress_port: 8099
panel_icon: mdi:microphone-message
watchdog: http://[HOST]:[PORT:8099]/healthz
backup_exclude: [models]
backup_pre: python -m wsbridge.app.addon.freeze /data/state /tmp/frozen
backup_post: rm -f /tmp/frozen

options:
  sources:
    - name: Microphone
      microphone: default
  triggers: []
  lists: []
  sentence_files: []
  homeassistant:
    intents_enabled: false
  model:
    name: base
    language: en
  engine:
    preset: live
  mqtt:
    enabled: true
    publish: [phrase, trigger, speech]
    discovery: true
  meetings:
    rooms: []
  slack:
    channels: []
  web: {}
  wyoming:
    enabled: true

# tests/addon/test_form.py holds this to the config file's keys and limits.
schema:
  sources:
    - name: str
      microphone: str?
      url: password?
      browser: bool?
      token: password?
      area: str?
      id: str?
      accept_commands: bool?
      media_player: str?
      username: str?
      password: password?
      transport: list(tcp|udp)?
      ca_file: str?
      verify_tls: bool?
      audio_track: int(0,63)?
      channel_index: int(0,63)?
      pcm_sample_rate: int(8000,192000)?
      language: str?
      preset: &preset list(live|fast|balanced|accurate)?
      mode: &mode list(sliding|chunked|longest)?
      window_seconds: &window float(2,30)?
      advance_seconds: &advance float(0.1,30)?
      stitching_algorithm: &stitcher list(boundary_weighted|simple|timestamp)?
      minimum_word_match: &match int(1,10)?
      discard_previous_words: &discard int(0,10)?
      use_weighting: bool?
      confidence_threshold: &threshold list(low|medium|high)?
      draft_words: &draft int(1,200)?
      anchor_window: bool?
      probability_votes: bool?
      chunk_seconds: &chunk float(2,30)?
      overlap_seconds: &overlap float(0,15)?
      pause_seconds: &pause float(0.1,4)?
      trigger_pause_seconds: &trigger_pause float(0.1,4)?
      max_phrase_seconds: &phrase float(2,120)?
  triggers:
    - id: str
      sentences: [str]
      sources: ["str?"]
      match: list(phrase|anywhere)?
      cooldown_seconds: float(0,86400)?
      meeting: list(start|pause|resume|stop|note)?
      security_sensitive: bool?
      alert: bool?
      dictation: bool?
      dictation_stop_sentences: ["str?"]
      dictation_silence_timeout_seconds: float(1,60)?
      dictation_max_seconds: float(10,600)?
      allowed_speakers: ["str?"]
  lists:
    - name: str
      values: ["str?"]
      wildcard: bool?
  sentence_files: ["str?"]
  homeassistant:
    intents_enabled: bool?
    prefixes: ["str?"]
    allow_security_sensitive: bool?
    replies_enabled: bool?
    chime: str?
  model:
    name: str?
    second_pass: str?
    speaker_embedding: str?
    speaker_segmentation: str?
    language: str?
    translate: bool?
    threads: int(0,64)?
    vocabulary: ["str?"]
    server_url: str?
    server_token: password?
    server_ca_file: str?
  engine:
    preset: *preset
    mode: *mode
    window_seconds: *window
    advance_seconds: *advance
    stitching_algorithm: *stitcher
    minimum_word_match: *match
    discard_previous_words: *discard
    use_weighting: bool?
    confidence_threshold: *threshold
    draft_words: *draft
    anchor_window: bool?
    probability_votes: bool?
    chunk_seconds: *chunk
    overlap_seconds: *overlap
    pause_seconds: *pause
    trigger_pause_seconds: *trigger_pause
    max_phrase_seconds: *phrase
  mqtt:
    enabled: bool?
    publish: ["list(phrase|trigger|speech|words|draft|answer)?"]
    discovery: bool?
    base_topic: str?
    discovery_prefix: str?
    host: str?
    port: int(1,65535)?
    username: str?
    password: password?
    tls: bool?
    ca_file: str?
    cert_file: str?
    key_file: str?
  meetings:
    rooms:
      - name: str
        sources: [str]
    silence_minutes: float(0.01,1440)?
    max_hours: float(0.001,168)?
    retention_days: float(0,36500)?
  slack:
    token: password?
    channels:
      - channel: str
        sources: ["str?"]
        post: list(meetings|phrases|triggers)?
        default: bool?
        triggers: ["str?"]
        mention: str?
        post_status: bool?
    app_token: password?
    allowed_users: ["str?"]
    base_url: str?
  web:
    cert_file: str?
    key_file: str?
  wyoming:
    enabled: bool?
    max_clients: int(1,64)?
    max_seconds: float(1,3600)?
    idle_seconds: float(1,3600)?
  instance: str?
