"""Finding wrong values, and what they should be."""
