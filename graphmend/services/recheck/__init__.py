"""Keeping what earlier runs wrote true to the data: fingerprints of evidence, their check, and its outcome."""
