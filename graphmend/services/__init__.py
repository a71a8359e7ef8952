"""The pipeline, and the interfaces that call it."""
