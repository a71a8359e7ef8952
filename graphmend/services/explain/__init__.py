"""One change with its evidence: the value of a cell, a link, or a record that is a duplicate."""
