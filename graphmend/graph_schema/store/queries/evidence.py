"""Which values in a store are evidence, as a snapshot has them: none that graphmend wrote, and no placeholder."""

from functools import cached_property

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.journal import MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.repair import CELLS
from graphmend.graph_schema.model.schema import IMPUTED, Field, Schema
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.provenance import read_stored
from graphmend.graph_schema.store.layouts import layout_of


class Evidence:
    """Each part is read when a query first needs it."""

    def __init__(self, store: Store, schema: Schema, placeholders: pl.DataFrame | None = None) -> None:
        """`placeholders` are `CELLS`. Every other cell of the property with such a value is one too."""
        self._store, self._schema = store, schema
        self._placeholders = CELLS.to_frame() if placeholders is None else placeholders
        self._tags: dict[str, set[str]] = {}

    def placeholders(self, field: Field) -> pl.Series:
        texts = self._placeholders.filter(label=field.label, property=field.name)["old"].unique().sort()
        return self._schema.type_of(field).from_text(texts)

    def is_written(self, field: Field) -> bool:
        """Whether any cell has graphmend's tag. Testing each cell for it would double the time of a query."""
        if field.label not in self._tags:
            elements = self._store.dialect.elements(self._schema.tables[field.label])
            tagged = f"MATCH {elements} WHERE size(n.{IMPUTED}) > 0 UNWIND n.{IMPUTED} AS name RETURN DISTINCT name"
            self._tags[field.label] = {name for (name,) in self._store.run(tagged)}
        return field.name in self._tags[field.label]

    def behind_tags(self, field: Field) -> pl.DataFrame | None:
        """The tagged cells that have evidence all the same: their `place`, that `value`, and if it `is_accepted`."""
        return self._behind_tags.get(field)

    @cached_property
    def _behind_tags(self) -> dict[Field, pl.DataFrame]:
        """A person's value counts, and so does the one that a repair of graphmend's own has replaced."""
        store, fields = self._store, set(self._schema.fields)
        if not store.has_label("Imputation"):
            return {}
        columns = ["key", "value", "status"]
        parts = [read_stored(store, self._schema, columns, status=Status.ACCEPTED)]
        parts += [read_changes(store, kind=Kind.ERRORS, status=status) for status in MADE]
        is_accepted = pl.col("status") == Status.ACCEPTED.value
        cells = pl.concat(parts, how="diagonal").select(
            "label",
            "property",
            "row",
            "key",
            value=pl.when(is_accepted).then("value").otherwise("old"),
            is_accepted=is_accepted,
        )
        found = {}
        for (label, name), part in cells.drop_nulls("value").group_by("label", "property"):
            if (field := Field(label, name)) in fields:
                located = layout_of(self._schema).cells(store, field).locate(part).drop_nulls("place")
                values = self._schema.type_of(field).from_text(located["value"])
                if len(located):
                    found[field] = located.select("place", "is_accepted", value=values)
        return found
