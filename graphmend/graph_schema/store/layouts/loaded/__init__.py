"""A graph that graphmend loaded from tables."""
