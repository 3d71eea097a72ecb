"""The engine. It has no I/O, thread or clock: everything else is a driver of `Segmenter`."""
