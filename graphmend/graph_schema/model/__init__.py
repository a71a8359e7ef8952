"""What a graph holds, and what a run says about it."""
