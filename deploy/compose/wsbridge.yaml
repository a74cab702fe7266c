sources:
  - name: porch
    url: rtsp://user:password@camera.local/stream # your camera's address
mqtt:
  host: mosquitto
  username: wsbridge
  password: !env_var MQTT_PASSWORD
web:
  host: 0.0.0.0 # inside the container; compose.yaml publishes it to this machine alone
  token: !env_var WEB_TOKEN
