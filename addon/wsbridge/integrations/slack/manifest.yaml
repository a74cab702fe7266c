# At https://api.slack.com/apps choose "Create New App", then "From a manifest", and paste this.
display_information:
  name: wsbridge
  description: Live meeting transcripts, made on your own machine
features:
  bot_user:
    display_name: wsbridge
  slash_commands:
    - command: /transcribe
      description: Start, pause, resume or stop a live transcript
      usage_hint: start [title] | pause | resume | stop | status
      should_escape: false
oauth_config:
  scopes:
    bot:
      - chat:write        # post and edit the transcript
      - files:write       # attach it when the meeting ends
      - commands          # /transcribe
      - channels:read     # find a public channel by its name
      - channels:history  # see whether a post arrived when Slack's response was lost
      - groups:read       # the same two for private channels
      - groups:history
settings:
  socket_mode_enabled: true
