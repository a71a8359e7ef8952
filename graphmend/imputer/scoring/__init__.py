"""Ranking, validating and calibrating candidates."""
