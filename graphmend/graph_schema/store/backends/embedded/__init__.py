"""LadybugDB, in one file."""
