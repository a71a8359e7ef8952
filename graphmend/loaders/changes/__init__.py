"""Comparing sources with those of an earlier load, and carrying a store's work over to them."""
