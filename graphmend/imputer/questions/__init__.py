"""What a run asks about."""
