"""What a run believes about the cases of one question, before anything is decided."""

from dataclasses import dataclass

import polars as pl

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.models import Models
from graphmend.imputer.trials.measures import Measured


@dataclass(frozen=True)
class Beliefs:
    field: Field
    holes: pl.DataFrame
    """A row for each hole, at its `position`.

    Candidates: `value` (null for none) with its calibrated `confidence` and its interval from `low` to `high`, and
    `alternatives`, each a `value` with the `chance` that the ranking gave it.
    Cause: the `method` that the value came by; `is_only_commonest` where nothing else speaks for it; `in_new_group`.
    Evidence: `rule`, `source`, `source_rule`, `donors`, and the `broken_rule` that the best candidate broke.
    """
    reliability: dict[str, float]
    """How often each voter was right on the trials, by its title."""
    measured: Measured
    models: Models
    """Those that were fitted on the way."""
    unstored_rules: list[str]
    """The texts of the weak rules that some value cites."""
