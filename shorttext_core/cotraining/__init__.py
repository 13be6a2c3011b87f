"""The private parts of COTC: its settings, networks, start and training loop."""
