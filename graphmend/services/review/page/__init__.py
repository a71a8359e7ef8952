"""What the review page lists, shows and decides."""
