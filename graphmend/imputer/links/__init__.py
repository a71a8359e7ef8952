"""Finding the relationships, labels and members of lists that a graph lacks."""
