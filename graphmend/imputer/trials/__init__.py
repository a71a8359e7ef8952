"""Questions whose answers are known, on which confidence is measured."""
