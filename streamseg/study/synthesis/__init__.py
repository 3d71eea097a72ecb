"""Music that we generate for training, and made-up players to play it."""
