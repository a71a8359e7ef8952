"""Merging records and taking that back, as operations on tables in memory."""
