"""GIG: a transformer that reads the left sides of the rules that reach a hole, and gives their right side."""
