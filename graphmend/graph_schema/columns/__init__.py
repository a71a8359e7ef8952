"""Columns as integer codes, and a graph made of them."""
