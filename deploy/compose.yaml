# streamseg and a broker, both open to this machine alone.
#   docker compose -f deploy/compose.yaml up -d
#   docker compose -f deploy/compose.yaml exec streamseg streamseg token
name: streamseg
services:
  streamseg:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: ["--mqtt", "mqtt://mosquitto:1883"]
    ports: ["127.0.0.1:8765:8765"]
    volumes: ["data:/data"]
    # For a keyboard on a Linux host:
    # devices: ["/dev/snd:/dev/snd"]
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
  mosquitto:
    image: eclipse-mosquitto:2
    ports: ["127.0.0.1:1883:1883"]
    volumes: ["./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro"]
    restart: unless-stopped
volumes:
  data:
