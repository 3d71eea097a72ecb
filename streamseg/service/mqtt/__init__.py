"""The connection to an MQTT broker, which the MQTT input and output share."""
