"""What files do not say about their tables: keys and links. Also the notes on all that was inferred."""
