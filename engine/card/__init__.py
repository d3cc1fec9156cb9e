"""Cards: groups of cores, and a simulator of their dispatcher, memories and networks."""
