"""When things leave: which sends fire for an event, or ahead of it, and the ticks of a clock."""
