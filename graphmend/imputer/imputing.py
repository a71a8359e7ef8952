"""The imputing stages, one after the other in one process."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from graphmend.graph_schema.schema import Field
from graphmend.imputer import rules_engine
from graphmend.imputer.choice import Choices, choose
from graphmend.imputer.context import Context, in_parallel
from graphmend.imputer.decide import decide, fillable_fields
from graphmend.imputer.evidence.dependencies import Rulebook
from graphmend.imputer.further import with_further_passes
from graphmend.imputer.proposals import Proposals
from graphmend.imputer.trials import Target
from graphmend.imputer.validation import Validator


@dataclass(frozen=True)
class Imputed:
    decisions: pl.DataFrame
    accuracy: dict[Field, float]
    """The share of each property's hidden cells that came back right."""


class Imputing:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._rulebook = Rulebook(context)
        self._validator = Validator(context)
        self.fields = fillable_fields(context)

    def propose(self, field: Field) -> Proposals:
        return rules_engine.propose(Target.of(self._context, field), self._rulebook)

    def decide(self, proposals_for: Callable[[Field], Proposals], on_done: Callable[[], None] = lambda: None) -> Imputed:
        """`proposals_for` is `propose`, or reads what it gave elsewhere. Only a few are in memory at a time."""

        def chosen(field: Field) -> Choices:
            choices = choose(Target.of(self._context, field), proposals_for(field), self._validator)
            on_done()
            return choices

        choices = dict(zip(self.fields, in_parallel(chosen, self.fields), strict=True))
        choices = with_further_passes(self._context, self._rulebook, self._validator, choices)
        accuracy = {field: chosen.accuracy for field, chosen in choices.items()}
        return Imputed(decide(self._context, self._validator, choices), accuracy)
