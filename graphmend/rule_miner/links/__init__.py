"""Finding the rules that conclude relationships, labels and the members of lists."""
