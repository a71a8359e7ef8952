"""Finding the property by which people know the nodes of a table that has no key."""

from msgspec.structs import replace

from graphmend.graph_schema.model.profile import words_of
from graphmend.graph_schema.model.schema import Table
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.guest.elements import Elements
from graphmend.graph_schema.store.layouts.guest.labels import EXPECTED_SHARE, Census

NAME_WORDS = {"name", "title", "label", "caption"}
TELLING_SHARE = 0.9
"""A text that is not called a name is one if it tells so many of the nodes apart."""
LONGEST_NAME = 60
"""On average. A longer text is a description."""


def with_name(store: Store, table: Table, census: Census) -> Table:
    """One that is called a name comes first, and then the one that tells the most nodes apart."""
    assert table.guest is not None
    texts = [name for name, of in table.guest.cypher_types.items() if of == "STRING"]
    merits = []
    for name in (name for name in texts if census.types[name]["STRING"] > EXPECTED_SHARE * census.size):
        value = f"n.{store.dialect.name(name)}"
        [(distinct, length)] = store.run(
            f"{Elements(store, table).all} WHERE {value} IS :: STRING NOT NULL "
            f"RETURN count(DISTINCT {value}), coalesce(avg(size({value})), 0)"
        )
        is_called_so = bool(NAME_WORDS.intersection(words_of(name)[-1:])) and distinct > EXPECTED_SHARE * census.size
        if is_called_so or (distinct >= TELLING_SHARE * census.size and length <= LONGEST_NAME):
            merits.append((is_called_so, distinct, -length, name))
    return replace(table, guest=replace(table.guest, name=max(merits)[-1])) if merits else table
