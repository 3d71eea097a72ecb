"""MIDI ports and sound cards, through RtMidi, JACK and PortAudio."""
