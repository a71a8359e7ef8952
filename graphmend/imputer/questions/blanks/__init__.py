"""Telling the blanks that have a true value from those that have none. `verdicts` puts the tests in order."""
