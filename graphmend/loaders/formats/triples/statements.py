"""The triples of a file as a frame, whatever its syntax."""

import polars as pl

XSD = "http://www.w3.org/2001/XMLSchema#"
STATEMENTS = pl.Schema(
    {
        "place": pl.Int64(),  # in its file
        "subject": pl.String(),  # an IRI without its brackets, or a blank node with its file's scope
        "predicate": pl.String(),
        "object": pl.String(),
        "datatype": pl.String(),  # null unless the object is a literal
        "language": pl.String(),  # empty if it has none
    }
)
