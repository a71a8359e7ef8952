"""From a graph to its suspect cells and their repairs."""

import logging
from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.model.repair import DOUBTS, REPAIRS
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.rules.text import rule_id
from graphmend.imputer.context import Context
from graphmend.imputer.errors.case import Case
from graphmend.imputer.errors.declared import against_users_rules
from graphmend.imputer.errors.examining import Examination
from graphmend.imputer.errors.hunches.hunch import Hunch, about_cells
from graphmend.imputer.errors.lessons import worth_checking
from graphmend.imputer.errors.listing import doubts_of, repairs_of
from graphmend.imputer.errors.measuring import measured
from graphmend.imputer.errors.slips import Habits, slip_between
from graphmend.imputer.errors.teaching import taught_hunches
from graphmend.rule_miner.mining import cited_rule

log = logging.getLogger(__name__)


class FoundErrors(NamedTuple):
    repairs: pl.DataFrame
    """As `REPAIRS`."""
    cited: list[RuleRecord]
    """Rules that repairs refer to, and that the miner did not keep."""
    worth_checking: pl.DataFrame
    """As `WORTH_CHECKING`."""
    doubts: pl.DataFrame
    """As `DOUBTS`."""


def find_errors(context: Context, placeholders: pl.DataFrame, corrections: pl.DataFrame) -> FoundErrors:
    """`placeholders` are the `CELLS` that were emptied in the snapshot, and `corrections` are as `CORRECTIONS`.

    The snapshot holds people's values, and the data's own where graphmend has repaired one.
    """
    emptied, corrected = _by_field(context, placeholders), _by_field(context, corrections)
    case = _first_case(context, emptied, corrected)
    fields = [field for field in context.schema.fields if _is_judged(case, field)]
    examination = Examination(case, fields, _given_hunches(case), context.graph.snapshot.entities)
    examination.run()
    judgements = measured(examination)
    repairs = pl.concat(
        [pl.DataFrame(schema=REPAIRS), *(repairs_of(case, f, judgements[f]) for f in fields if f in judgements)]
    )
    log.info("%d cells are suspect: %s", len(repairs), dict(Counter(repairs["fault"])))
    doubts = pl.concat([DOUBTS.to_frame(), *(doubts_of(case, *judged) for judged in judgements.items())])
    return FoundErrors(repairs, _unstored_rules(context, repairs), worth_checking(repairs), doubts)


def _is_judged(case: Case, field: Field) -> bool:
    """What identifies a row is not: to change it would make the row another."""
    schema = case.context.schema
    identifies = field.name in (schema.tables[field.label].identity, *schema.linked_to(field.label))
    return not identifies and bool(case.observed.column(field).known.any())


def _by_field(context: Context, cells: pl.DataFrame) -> dict[Field, pl.DataFrame]:
    """With each cell's `position`."""
    found = {}
    for (label, name), part in cells.group_by("label", "property", maintain_order=True):
        if (field := Field(label, name)) in context.profile:
            rows = context.graph.snapshot.rows(label)
            part = part.filter(np.isin(part["row"].to_numpy(), rows))
            found[field] = part.with_columns(position=np.searchsorted(rows, part["row"].to_numpy()))
    return found


def _first_case(context: Context, emptied: dict[Field, pl.DataFrame], corrected: dict[Field, pl.DataFrame]) -> Case:
    """People's corrections are the first sure errors."""
    observed, set_aside = context.graph, {}
    for field, cells in emptied.items():
        values = context.schema.type_of(field).from_text(cells["old"])
        set_aside[field] = cells["position"].filter(values.is_not_null()).to_numpy()
        observed = observed.filling(field, set_aside[field], values.drop_nulls())
    slips = {
        field: [slip for pair in cells.select("old", "value").drop_nulls().rows() if (slip := slip_between(*pair))]
        for field, cells in corrected.items()
    }
    habits = {
        label: Habits(tuple(slip for field in slips if field.label == label for slip in slips[field]))
        for label in context.schema.tables
    }
    faults = {field: Counter(slip.fault for slip in found) for field, found in slips.items()}
    return Case(context, observed, context.graph, set_aside, habits, faults, corrected)


def _given_hunches(case: Case) -> dict[Field, pl.DataFrame]:
    """From what people have said: their rules and their corrections."""
    hunches: dict[Field, list[Hunch]] = {}
    for field, hunch in against_users_rules(case.context):
        hunches.setdefault(field, []).append(hunch)
    given = {field: about_cells(found) for field, found in hunches.items()}
    for field, cells in case.corrected.items():
        given[field] = pl.concat([given.get(field, about_cells([])), taught_hunches(case, field, cells)])
    return given


def _unstored_rules(context: Context, repairs: pl.DataFrame) -> list[RuleRecord]:
    stored = {rule_id(record.rule) for record in context.rules}
    cited = repairs.select("rule", "source_rule").drop_nulls().unique(maintain_order=True)
    texts = [text for rule, text in cited.iter_rows() if rule not in stored]
    return [cited_rule(context.graph, text) for text in texts]
