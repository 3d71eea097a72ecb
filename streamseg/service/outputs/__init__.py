"""Where events go. An output never waits: a slow receiver is its own problem alone."""
