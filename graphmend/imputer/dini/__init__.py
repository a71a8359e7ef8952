"""DINI: a neural surrogate of a table, which fills holes by a forward pass and by gradients to its inputs."""
