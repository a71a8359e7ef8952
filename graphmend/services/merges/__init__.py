"""Keeping a loaded graph merged as its records of duplicates say."""
