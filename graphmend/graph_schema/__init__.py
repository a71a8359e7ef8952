"""The vocabulary that every stage shares, the store interface, its two adapters, and all the Cypher."""
