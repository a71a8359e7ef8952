"""One search for each family of dependencies."""
