"""Marked music, and fitting the models to it. The service imports none of this."""
