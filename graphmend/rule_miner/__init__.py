"""Finding graph differential dependencies in a snapshot, and the cells that break them."""
