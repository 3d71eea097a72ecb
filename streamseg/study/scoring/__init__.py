"""Scoring models against marked music, and listeners against each other."""
