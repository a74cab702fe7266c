# wsbridge with a Mosquitto broker of its own. docs/install.md has the steps.
name: wsbridge

services:
  wsbridge:
    build: ../..
    command: run -c wsbridge.yaml
    restart: unless-stopped
    depends_on: [mosquitto]
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?set it in .env}
      WEB_TOKEN: ${WEB_TOKEN:?set it in .env}
      TZ: ${TZ:-UTC} # for times in Slack and in exports
    ports: ["127.0.0.1:8099:8099"]
    volumes:
      - .:/config:ro # the directory, so that triggers are reloaded when the file is saved
      - data:/data
    # For a microphone on this machine. `getent group audio` gives the number.
    # devices: [/dev/snd]
    # group_add: ["29"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  mosquitto:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?set it in .env}
    command:
      - sh
      - -ec
      - |
        rm -f /tmp/passwords
        mosquitto_passwd -c -b /tmp/passwords wsbridge "$$MQTT_PASSWORD"
        chown mosquitto: /tmp/passwords
        exec mosquitto -c /mosquitto/config/mosquitto.conf
    ports: ["1883:1883"]
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro

volumes:
  data:
