"""From a graph to its suspect cells and their repairs."""

from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import Cause, Method, Status
from graphmend.graph_schema.model.repair import REPAIRS, WORTH_CHECKING, Fault
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.imputer.context import Context
from graphmend.rule_miner.suspects import find_suspects


class FoundErrors(NamedTuple):
    repairs: pl.DataFrame
    """As `REPAIRS`."""
    cited: list[RuleRecord]
    """Rules that repairs refer to, and that the miner did not keep."""
    worth_checking: pl.DataFrame
    """As `WORTH_CHECKING`."""


def find_errors(
    context: Context,
    placeholders: pl.DataFrame,
    corrections: pl.DataFrame,
    entities: dict[str, Positions] | None = None,
) -> FoundErrors:
    """`placeholders` are the `CELLS` that were emptied in the snapshot, and `corrections` are as `CORRECTIONS`.

    The snapshot holds people's values, and the data's own where graphmend has repaired one. `entities` numbers the
    records of a label that are one thing alike, and has -1 for the others.
    """
    found = find_suspects(context.graph, context.profile, context.rules)
    repairs = found.select(
        "label",
        "property",
        "row",
        old="value",
        value="expected",
        key=pl.col("row").cast(pl.String),
        status=pl.when(pl.col("expected").is_null()).then(pl.lit(Status.SKIPPED)).otherwise(pl.lit(Status.APPLIED)),
        doubt=0.95,
        confidence=pl.when(pl.col("expected").is_not_null()).then(0.95),
        fault=pl.lit(Fault.OTHER_VALUE),
        method=pl.lit(Method.RULE),
        cause=pl.lit(Cause.SURE),
    )
    repairs = pl.concat([pl.DataFrame(schema=REPAIRS), repairs], how="diagonal_relaxed")
    return FoundErrors(repairs, [], pl.DataFrame(schema=WORTH_CHECKING))
