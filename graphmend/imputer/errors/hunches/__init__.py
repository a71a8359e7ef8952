"""What speaks against a value by itself, before any other record is heard."""
