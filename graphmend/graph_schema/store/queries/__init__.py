"""Patterns and rules as Cypher, which counts them or lists their violations where the graph lives."""
