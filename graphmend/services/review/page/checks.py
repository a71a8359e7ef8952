"""What a value that a person types must respect: its type, keys and links, its file, and the binding rules."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from graphmend.graph_schema.errors import InputError, RuleError
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.rules.rule import Rule
from graphmend.graph_schema.rules.words import text_in_words
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.rules import read_rules
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.imputer.context import Context
from graphmend.imputer.scoring.validation import Validator
from graphmend.rule_miner.matching.plan import plan
from graphmend.services.review.cell_lines import unfit_values, unwritable_values
from graphmend.services.review.page.graph import Graph
from graphmend.services.review.typed_values import ValueReader


class BrokenRuleError(InputError):
    """The person may know better than the rule, and insist."""


class Checks:
    def __init__(self, store: Store, graph: Graph) -> None:
        self._store, self._graph, self._schema = store, graph, graph.schema
        self.sources = graph.spellings.tables

    def prepare(self) -> None:
        for table in self.sources.values():
            table.frame()
        _ = self.validator
        pa.array([])  # its first array imports pandas, which takes longer than a click may

    @cached_property
    def validator(self) -> Validator:
        rules = [record for record in read_rules(self._store) if _fits(self._schema, record.rule)]
        return Validator(Context(self._graph.evidence(), {}, [], rules))

    def value(self, record: pl.DataFrame, text: str, *, insists: bool) -> str | None:
        """The value that the text stands for, as `to_text` spells it. A wrong value may be replaced by none."""
        cell = record.row(0, named=True)
        [(of, _)] = layout_of(self._schema).by_run_and_field(self._store, record)
        if cell["kind"] == Kind.ERRORS and not text.strip():
            return None
        values = [value for value in (cell["value"], cell["proposed"], *(cell["alternatives"] or ())) if value]
        listed = dict(zip(self._graph.spellings.of(of.field, values), values, strict=True))
        reader = ValueReader(of.field, of.schema.type_of(of.field), self.sources.get(of.field.label))
        value = listed.get(text) or reader.read(text)
        decided = record.with_columns(line=0, new_status=pl.lit(Status.ACCEPTED.value), new_value=pl.lit(value))
        for mistake in unfit_values(of, decided):
            raise InputError(mistake.text)
        position = self._graph.position(cell["label"], cell["row"], cell["key"])
        if value not in values and position is not None and of.field in self._schema.fields:
            self._check_in_graph(of.field, position, value, insists=insists)
        return value

    def check_files(self, cells: pl.DataFrame) -> None:
        """Each cell's file must be able to take its `new_value`."""
        for (label, name), part in cells.with_columns(line=0).group_by("label", "property"):
            for mistake in unwritable_values(self.sources.get(label), name, part):
                raise InputError(mistake.text)

    def _check_in_graph(self, field: Field, position: int, value: str, *, insists: bool) -> None:
        graph, at, table = self._graph.evidence(), np.array([position]), self._schema.tables[field.label]
        others = graph.hiding(field, at)
        filled = others.filling(field, at, self._schema.type_of(field).from_text(pl.Series([value])))
        for link in self._schema.links_through(field):
            is_whole = all(filled.read(field.label, at, (), name).known[0] for name in link.columns)
            if is_whole and link != self._schema.identity_link(field) and filled.walk(at, (link,))[0] < 0:
                raise InputError(f"No row of {link.target} would fit this row's {' and '.join(link.columns)}.")
        named = [link.target_columns for link in self._schema.foreign_keys if link.target == field.label]
        for key in (key for key in (table.key, *named) if field.name in key):
            codes: Any = np.stack([filled.column(Field(field.label, name)).codes for name in key], axis=1)
            if (codes[position] >= 0).all() and (codes == codes[position]).all(axis=1).sum() > 1:
                raise InputError(f"Another row of {field.label} has this {' and '.join(key)}, which must be unique.")
        if not insists and (rule := self.validator.broken(filled, field, at, others)[0]):
            words = text_in_words(rule, self._schema)
            raise BrokenRuleError(f"{value} breaks a rule that all other rows keep. {words}")


def _fits(schema: Schema, rule: Rule) -> bool:
    """The owner of a guest graph may have changed it since the rule was mined."""
    try:
        return all(plan(schema, dependency) for dependency in rule.dependencies)
    except RuleError:
        return False
