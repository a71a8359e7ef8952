"""What the interfaces ask for, and the steps that do it."""
