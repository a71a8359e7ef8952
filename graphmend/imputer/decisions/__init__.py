"""From beliefs to what is written."""
