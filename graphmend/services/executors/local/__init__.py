"""On this machine."""
