# An ESP32-S3 with an INMP441 I2S microphone, streaming to wsbridge. Change the pins to match
# your wiring, and define the secrets in ESPHome's secrets.yaml.
esphome:
  name: hall
  min_version: 2026.12.0

esp32:
  variant: esp32s3
  framework:
    type: esp-idf

wifi:
  ssid: !secret wifi_ssid
  password: !secret wifi_password

logger:

# Without these credentials, anyone on the network can listen to the microphone.
web_server:
  auth:
    type: basic
    username: wsbridge
    password: !secret hall_password

i2s_audio:
  i2s_lrclk_pin: GPIO5
  i2s_bclk_pin: GPIO6

microphone:
  - platform: i2s_audio
    id: mic
    adc_type: external
    i2s_din_pin: GPIO4
    channel: left
    sample_rate: 16000
    bits_per_sample: 32bit

microphone_http_stream:
  source:
    microphone: mic
    bits_per_sample: 16
    gain_factor: 4
