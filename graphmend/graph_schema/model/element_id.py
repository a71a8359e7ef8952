"""What an element is known by. Its row only says where it stands in its file."""

from typing import Self

import polars as pl
from msgspec import Struct

from graphmend.graph_schema.model.schema import Table, to_text

SHOWN_VALUES = 3
"""Of an element with no key. So many let a person find it, and still fit a line."""


class ElementId(Struct, frozen=True):
    """A node's or relationship's key, or else its content."""

    label: str
    values: tuple[tuple[str, str], ...]
    """Properties with their values as text. Blanks are left out."""

    @classmethod
    def of_each(cls, table: Table, frame: pl.DataFrame) -> list[Self]:
        texts = pl.DataFrame([to_text(frame.get_column(name)) for name in table.key or table.properties])
        known = (tuple(cell for cell in row.items() if cell[1] is not None) for row in texts.iter_rows(named=True))
        return [cls(table.label, values) for values in known]

    def __str__(self) -> str:
        """
        >>> str(ElementId("shops", (("shop_id", "17"),)))
        'shops (shop_id 17)'
        """
        shown = [f"{name} {value}" for name, value in self.values[:SHOWN_VALUES]]
        return f"{self.label} ({', '.join(shown)}{', ...' * (len(self.values) > SHOWN_VALUES)})"
