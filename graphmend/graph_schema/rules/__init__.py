"""The rule language: its parts, its parser and its text."""
