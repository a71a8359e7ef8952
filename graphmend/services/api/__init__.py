"""The Python interface: `graphmend.clean` and `graphmend.Imputer`."""
