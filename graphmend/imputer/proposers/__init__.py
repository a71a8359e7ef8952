"""What names candidates."""
