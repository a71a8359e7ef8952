"""How a graph lies in a store: as graphmend loaded it, or as its owner made it."""
