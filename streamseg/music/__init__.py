"""From MIDI bytes to music: notes, pedal, attacks, a melody line and a pulse."""
