"""How a show is set up: the controls, the options of an engine, the sends and the show file."""
