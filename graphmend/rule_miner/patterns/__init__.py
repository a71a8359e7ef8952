"""The patterns that are searched, and the terms along them."""
