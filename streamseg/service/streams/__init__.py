"""Engines on the event loop: what inputs play into, and what outputs listen to."""
