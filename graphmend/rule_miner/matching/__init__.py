"""Finding the matches of a rule, and what they agree on."""
