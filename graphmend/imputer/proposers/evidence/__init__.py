"""The sources that vote on the value of a cell."""
