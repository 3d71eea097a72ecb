"""The layers that the learned models share."""
