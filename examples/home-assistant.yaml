# An automation: a new colour for each phrase.   streamseg demo --mqtt mqtt://HOST
# The stream is also a device in Home Assistant, so the same can be built with no YAML.
alias: A new colour for each phrase
triggers:
  - trigger: mqtt
    topic: streamseg/+/boundary/phrase
actions:
  - action: light.turn_on
    target:
      entity_id: light.stage
    data:
      hs_color: ["{{ trigger.payload_json['count'] * 137 % 360 }}", 90]
