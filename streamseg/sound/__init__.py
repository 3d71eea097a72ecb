"""From blocks of samples to what the models hear. Nothing here depends on the size of a block."""
