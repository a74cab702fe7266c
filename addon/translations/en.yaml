configuration:
  engine:
    name: Windows and stitching
    description: How speech is split into windows and stitched. Fields left empty follow the preset.
    fields: &engine
      preset:
        name: Preset
        description: live answers soonest. fast, balanced and accurate use less processor time.
      mode:
        name: Mode
        description: >-
          sliding decodes each word several times. chunked decodes it once, and longest waits for
          the longest windows.
      window_seconds:
        name: Window (seconds)
        description: The most audio that the model decodes at once, in sliding mode.
      advance_seconds:
        name: Advance (seconds)
        description: Time between two windows. Shorter gives words sooner and takes more processor time.
      stitching_algorithm:
        name: Stitching algorithm
        description: How a new window's text is joined to the text so far.
      minimum_word_match:
        name: Minimum word match
        description: Words in a row that two windows must share to be joined there.
      discard_previous_words:
        name: Discard previous words
        description: The most words at the end of a window that the next may replace.
      use_weighting:
        name: Weigh matches by position
        description: Prefers a join that lies later in the text. Until it is touched, it is on.
      confidence_threshold:
        name: Confidence threshold
        description: Votes that make a word final. low is 1, medium 2 and high 3.
      draft_words:
        name: Draft words
        description: The most words that may still change. Older ones are made final.
      anchor_window:
        name: Skip finished audio
        description: Starts each window just before the draft. Until it is touched, it follows the preset.
      probability_votes:
        name: Count certainty as a vote
        description: Makes a high-probability word final sooner. Until it is touched, it follows the preset.
      chunk_seconds:
        name: Chunk (seconds)
        description: The longest chunk, in chunked mode.
      overlap_seconds:
        name: Overlap (seconds)
        description: Audio that two chunks share. It must be under half a chunk.
      pause_seconds:
        name: Pause (seconds)
        description: Silence that closes a window. Raise it for slow speakers.
      trigger_pause_seconds:
        name: Trigger pause (seconds)
        description: Silence that is awaited when a matched sentence could still grow.
      max_phrase_seconds:
        name: Longest phrase (seconds)
        description: Continuous speech is cut into phrases of at most this length.

  sources:
    name: Sources
    description: The microphones and cameras to listen to. Each becomes a device.
    fields:
      <<: *engine
      name:
        name: Name
        description: Names the device, its entities and its MQTT topics.
      microphone:
        name: Microphone
        description: >-
          "default" is the input picked under Audio, below. For another, give part of its name.
          Leave it empty for a camera.
      url:
        name: Camera address
        description: Such as rtsp://camera.local/stream. It is hidden because it may hold a password.
      area:
        name: Area
        description: The room that the device is put in, and that its triggers name.
      id:
        name: Fixed id
        description: Keeps topics and entity ids the same when the name changes.
      username:
        name: Camera user name
        description: If it is not part of the address.
      password:
        name: Camera password
        description: Exactly as it is, with no encoding.
      media_player:
        name: Media player
        description: Plays Assist's replies, such as media_player.kitchen. Empty means one in its area.
      browser:
        name: Browser
        description: A tablet or laptop sends its microphone from the wsbridge page, instead of a microphone or URL.
      token:
        name: Tablet's token
        description: For a browser source. A long random string with which a tablet can send and show this source only.
      accept_commands:
        name: Accept commands
        description: >-
          Whether triggers that name no sources apply to this one. Until it is touched, it is on
          for a microphone or an only source, and off for a camera beside other sources.
      ca_file:
        name: Certificate file
        description: The camera's certificate or its authority, in PEM format, such as /config/camera.pem.
      verify_tls:
        name: Verify the certificate
        description: For rtsps, https and rtmps addresses. Until it is touched, it is on.
      audio_track:
        name: Audio track
        description: Counts from 0. Leave it empty for the stream's default track.
      channel_index:
        name: Channel index
        description: Uses one channel, counted from 0, instead of the downmix.
      pcm_sample_rate:
        name: PCM sample rate (Hz)
        description: Only for a headerless 16-bit stream. For an ESPHome microphone, enter 16000.
      transport:
        name: RTSP transport
        description: tcp, unless the camera has only udp.
      language:
        name: Language
        description: For this source alone. Like each field below, it overrides the general setting.

  triggers:
    name: Triggers
    description: Sentences that start automations.
    fields:
      id:
        name: Id
        description: The name that automations know it by. Letters, digits, _ and -.
      sentences:
        name: Sentences
        description: As in Home Assistant, such as "(set|start) [a] timer for {1..120:minutes} minute[s]".
      sources:
        name: Sources
        description: The names of the sources that may fire it. If unset, those that accept commands.
      match:
        name: Match
        description: phrase, the default, needs the sentence alone. anywhere, the default of an alert, finds it in continuous speech.
      cooldown_seconds:
        name: Cooldown (seconds)
        description: It does not fire again for this long.
      meeting:
        name: Meeting command
        description: Makes the sentence start, pause, resume or stop a meeting, or add a note to it.
      security_sensitive:
        name: Security-sensitive
        description: Applies stricter checks. If unset, on for sentences that unlock, disarm or open a door.
      alert:
        name: Alert
        description: Delivered however late, with its sentence. This is not a certified emergency system.
      dictation:
        name: Dictation
        description: Captures the speech that follows, and fires once with it in the slot text.
      dictation_stop_sentences:
        name: Dictation stop sentences
        description: Words that end the dictation, such as "end note".
      dictation_silence_timeout_seconds:
        name: Dictation silence timeout (seconds)
        description: A silence this long ends the dictation. The default is 5.
      dictation_max_seconds:
        name: Maximum dictation length (seconds)
        description: The default is 300.
      allowed_speakers:
        name: Allowed speakers
        description: Fires only for these enrolled speakers. A recording of their voice can pass.

  lists:
    name: Lists
    description: Words that fill a place such as {room} in a trigger's sentence.
    fields:
      name:
        name: Name
        description: What stands between the braces.
      values:
        name: Values
        description: >-
          What may be said there. For several wordings of one value, enter
          {in: "(lounge|living room)", out: living_room}
      wildcard:
        name: Any words
        description: In place of values, takes whatever is said there.

  sentence_files:
    name: Sentence files
    description: Files in the format of custom_sentences, in the directory of this add-on in the addon_configs share.

  homeassistant:
    name: Assist
    description: Home Assistant's own voice commands, in every room, with no wake word.
    fields:
      intents_enabled:
        name: Assist's sentences
        description: Controls what is exposed to Assist. Only speech that matches a command is sent.
      prefixes:
        name: Prefixes
        description: Said before a question, a single word or free text. The default is "computer".
      allow_security_sensitive:
        name: Allow unlocking and opening
        description: Lets any voice unlock, disarm, and open a door, gate or garage that is exposed.
      replies_enabled:
        name: Spoken replies
        description: On until it is touched. Replies play on the source's media player.
      chime:
        name: Chime
        description: A media id or URL that plays instead of the reply after a successful action.

  model:
    name: Model
    description: The Whisper model. It is downloaded once, and runs on this machine.
    fields:
      name:
        name: Model
        description: tiny, base, small or medium, from fastest to most accurate. Or a Hugging Face id, or a directory in /config.
      language:
        name: Language
        description: A code such as en, de or zh, or auto.
      second_pass:
        name: Second pass
        description: auto corrects each phrase with NVIDIA Parakeet where this machine can run it. It is a 2.5 GB download and takes 750 MB of memory. off uses Whisper alone.
      speaker_embedding:
        name: Speaker model
        description: Tells voices apart, in meetings and for enrolled speakers. auto (a 28 MB download), off, a Hugging Face id or a directory.
      speaker_segmentation:
        name: Speaker segmentation model
        description: Finds an enrolled speaker's command under other speech. auto (a 6 MB download), off, a Hugging Face id or a directory.
      translate:
        name: Translate
        description: Writes English. Set Language to the one that is spoken, or to auto.
      threads:
        name: Threads
        description: Processor threads for the model. Empty or 0 chooses by the number of cores.
      vocabulary:
        name: Vocabulary
        description: Names to expect, such as Zigbee. Do not put trigger sentences here.
      server_url:
        name: Inference server
        description: The address of wsbridge inference-server on a faster machine, such as http://gpu-host:8098. Its models are then used, and none is loaded here.
      server_token:
        name: Inference server's token
        description: The value of model.server_token on that machine.
      server_ca_file:
        name: Inference server's certificate authority
        description: For an https address with a private certificate. A PEM file in /config.

  mqtt:
    name: MQTT
    description: With no host, the Mosquitto broker add-on and its login are used.
    fields:
      enabled:
        name: Use MQTT
        description: Devices and triggers reach Home Assistant only this way.
      publish:
        name: Publish
        description: What goes to the broker. With trigger alone, no other speech is published.
      discovery:
        name: Discovery
        description: Makes each source appear as a device.
      base_topic:
        name: Base topic
        description: The start of every topic. Empty means wsbridge.
      discovery_prefix:
        name: Discovery prefix
        description: Only if you changed it in the MQTT integration.
      host:
        name: Host
        description: The name or address of another broker.
      port:
        name: Port
        description: Empty means 1883, or 8883 with TLS.
      username:
        name: User name
        description: For the broker.
      password:
        name: Password
        description: For the broker.
      tls:
        name: TLS
        description: Encrypts the connection, and checks the broker's certificate.
      ca_file:
        name: CA certificate
        description: For a broker with a private certificate, such as /config/ca.pem.
      cert_file:
        name: Client certificate
        description: A PEM file in /config, if the broker asks for one.
      key_file:
        name: Client key
        description: The PEM file that belongs to the client certificate.

  meetings:
    name: Meetings
    description: Text is stored only during a meeting that someone started.
    fields:
      rooms:
        name: Rooms
        description: Sources that meet together. A meeting command to one reaches all.
        fields:
          name:
            name: Name
            description: Any text.
          sources:
            name: Sources
            description: The names of the sources in this room.
      silence_minutes:
        name: Silence limit (minutes)
        description: A meeting stops after this long without speech. Empty means 15.
      max_hours:
        name: Length limit (hours)
        description: A meeting stops after this long. Empty means 8.
      retention_days:
        name: Keep for (days)
        description: Older meetings are deleted. Empty or 0 keeps them until you delete them.

  slack:
    name: Slack
    description: Posts meetings, phrases or triggers through a Slack app of your own.
    fields:
      token:
        name: Bot token
        description: It starts with xoxb-.
      channels:
        name: Channels
        description: Where to post, and what.
        fields:
          channel:
            name: Channel
            description: "A name such as #standup, or a channel id."
          sources:
            name: Sources
            description: The names of the sources that post here. Empty means all.
          post:
            name: Post
            description: meetings is the default. phrases posts all that is said, at any time.
          default:
            name: Default
            description: Among several channels, this one gets the meetings that name none.
          triggers:
            name: Triggers
            description: The ids of the triggers that post here. Empty means all.
          mention:
            name: Mention
            description: here, channel, or the id of a member or user group to notify of triggers and faults.
          post_status:
            name: Post status
            description: Posts when a source has not listened for two minutes, and when wsbridge starts or stops.
      app_token:
        name: App token
        description: It starts with xapp-. Only for the slash command.
      allowed_users:
        name: Allowed users
        description: Member ids of those who may start a meeting by slash command. Empty means nobody.
      base_url:
        name: API address
        description: Only if it is not https://slack.com/api/.

  web:
    name: Tablets
    description: A certificate for port 8443, which you also open under Network. Browsers capture audio only over HTTPS.
    fields:
      cert_file:
        name: Certificate
        description: A PEM file, such as /ssl/fullchain.pem.
      key_file:
        name: Private key
        description: A PEM file, such as /ssl/privkey.pem.

  wyoming:
    name: Assist
    description: Speech to text for Home Assistant's voice assistants, over the Wyoming protocol.
    fields:
      enabled:
        name: Offer to Assist
        description: It then appears under Settings > Devices & services.
      max_clients:
        name: Requests at once
        description: Further ones are refused.
      max_seconds:
        name: Longest request (seconds)
        description: The most audio that one request may hold.
      idle_seconds:
        name: Idle limit (seconds)
        description: A client that sends nothing for this long is cut off.

  instance:
    name: Instance name
    description: Tells several wsbridge services on one broker apart. Empty makes one up and keeps it.
