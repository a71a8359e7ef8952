"""The names that a graph of triples has in a store, and the IRIs that they stand for."""

from msgspec import Struct

RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
RESOURCE = "Resource"
"""The label of every node. Its table holds the properties that have one value."""
URI = "uri"
CLASSES = "rdf_type"
"""The labels that a node came with, as one text, so that rules about values can ask for them."""
LABELS = "_labels"
RELATED = "RELATED"
"""The embedded store gives a node one label and each type a table. So it lists labels, and has this one type."""


class Vocabulary(Struct, frozen=True):
    """Each maps a name in the store to its IRI. The words of a plain file count as IRIs."""

    types: dict[str, str]
    labels: dict[str, str]
    lists: dict[str, str]
    member_types: dict[str, str]
    """The `ValueType` of each list's members."""
