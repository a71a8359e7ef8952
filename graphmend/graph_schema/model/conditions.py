"""Values and conditions as users write them. The command line needs these before it has imported polars."""

Scalar = str | int | float | bool
Conditions = dict[str, Scalar | tuple[Scalar, ...]]
"""For each of some columns, a value or several. One match is enough."""
