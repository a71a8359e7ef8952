"""A Neo4j graph that graphmend did not load, and that its owner goes on using."""
