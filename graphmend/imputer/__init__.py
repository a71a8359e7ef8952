"""From a snapshot and its rules to one decision for each hole."""
