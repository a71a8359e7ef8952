"""What graphmend keeps beside a graph: changes with their evidence, decisions, rules and models."""
