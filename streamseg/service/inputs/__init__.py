"""Where MIDI comes from: files, ports and the network."""
