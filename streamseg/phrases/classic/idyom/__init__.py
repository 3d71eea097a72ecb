"""IDyOM and its parts: the viewpoints, PPM, and the long-term counts that TP and PMI share."""
