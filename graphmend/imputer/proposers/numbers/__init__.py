"""Estimates of quantities, and their intervals."""
