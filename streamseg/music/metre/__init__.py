"""Beat and bar: a learned tracker, MIDI clock, and the beats that are published."""
