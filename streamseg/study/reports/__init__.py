"""A segmented file, written out for people and for other programs."""
