"""The steps of imputing: each engine proposes for a label, each property's values are chosen, and all are decided."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from graphmend.graph_schema.schema import Field
from graphmend.imputer import rules_engine
from graphmend.imputer.choice import Choices, choose
from graphmend.imputer.context import Context, in_parallel
from graphmend.imputer.decide import decide, fillable_fields
from graphmend.imputer.evidence.dependencies import Rulebook
from graphmend.imputer.further import with_further_passes
from graphmend.imputer.manifest import Manifest
from graphmend.imputer.measures import Measured
from graphmend.imputer.memory import Models
from graphmend.imputer.proposals import Proposals
from graphmend.imputer.settings import Engine
from graphmend.imputer.trials import CHOOSING, Target
from graphmend.imputer.validation import Validator


@dataclass(frozen=True)
class Imputed:
    decisions: pl.DataFrame
    measures: dict[Field, Measured]
    models: Models
    """All that a later run needs to reuse, those that this run reused included."""


class Imputing:
    def __init__(self, context: Context) -> None:
        self._context = context
        if context.models is not None:
            Manifest.read(context.models).check_fits(Manifest.of(context))
        self._rulebook = Rulebook(context)
        self._validator = Validator(context)
        self.fields = fillable_fields(context)

    def tasks(self) -> list[tuple[Engine, str]]:
        """Each engine with each label that it has work on. They can run in any order, and anywhere."""
        return [(Engine.RULES, label) for label in dict.fromkeys(field.label for field in self.fields)]

    def fields_of(self, label: str) -> list[Field]:
        return [field for field in self.fields if field.label == label]

    def propose(self, engine: Engine, label: str) -> Iterator[tuple[Field, Proposals]]:
        fields = self.fields_of(label)
        targets = (Target.of(self._context, field, Engine.RULES) for field in fields)
        return zip(
            fields, in_parallel(lambda target: rules_engine.propose(target, self._rulebook), targets), strict=True
        )

    def choose(self, field: Field, proposals: list[Proposals]) -> Choices:
        """`proposals` come in the order of `tasks`."""
        return choose(Target.of(self._context, field, CHOOSING), Proposals.joined(proposals), self._validator)

    def decide(self, choices: dict[Field, Choices]) -> Imputed:
        if not self._context.settings.independent_rows:
            choices = with_further_passes(self._context, self._rulebook, self._validator, choices)
        models = dict(self._context.models or Manifest.of(self._context).saved())
        for chosen in choices.values():
            models |= chosen.models
        measures = {field: chosen.measured for field, chosen in choices.items()}
        return Imputed(decide(self._context, self._validator, choices), measures, models)

    def run(self, on_field: Callable[[], None] = lambda: None) -> Imputed:
        """All the steps in this process. The rules' many votes are kept only until their property is chosen."""

        def chosen(field: Field) -> Choices:
            choices = self.choose(
                field, [rules_engine.propose(Target.of(self._context, field, Engine.RULES), self._rulebook)]
            )
            on_field()
            return choices

        return self.decide(dict(zip(self.fields, in_parallel(chosen, self.fields), strict=True)))
