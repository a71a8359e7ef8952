"""`GraphmendChange` nodes, and the one path by which a run, a review or `undo` makes or unmakes a change."""
