"""Phrases: the learned listener behind `auto`, and in `classic` the published models."""
