"""Finding the records that are one thing. `finding.py` is the way in."""
