"""The steps of imputing: each engine proposes for a label, each property's values are chosen, and all are decided."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import msgspec
import polars as pl

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.verdict import ColumnVerdict
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.graph_schema.rules.rule import Origin, RuleRecord
from graphmend.imputer import engines
from graphmend.imputer.context import Context
from graphmend.imputer.decisions.decide import decide, fillable_fields
from graphmend.imputer.decisions.further_passes import with_further_passes
from graphmend.imputer.engines import ENGINES, reasons_to_skip
from graphmend.imputer.manifest import Manifest
from graphmend.imputer.memory import Memory, Models
from graphmend.imputer.proposers import rules_engine
from graphmend.imputer.proposers.evidence.dependencies import Rulebook
from graphmend.imputer.proposers.proposals import Proposals
from graphmend.imputer.questions.blanks.verdicts import column_verdicts
from graphmend.imputer.questions.new_groups import new_groups
from graphmend.imputer.scoring.choice import Choices, choose
from graphmend.imputer.scoring.validation import Validator
from graphmend.imputer.settings import Engine
from graphmend.imputer.trials.hidden_cells import CHOOSING, IN_NEW_GROUPS, Target, memory_name
from graphmend.imputer.trials.measures import Measured
from graphmend.rule_miner.mining import user_rule


@dataclass(frozen=True)
class Imputed:
    decisions: pl.DataFrame
    measures: dict[Field, Measured]
    models: Models
    """All that a later run needs to reuse. There are none if this run only reused those that are stored."""
    cited: list[RuleRecord]
    """Rules that values cite, and that are too weak to be among the mined ones."""
    verdicts: list[ColumnVerdict]


class Imputing:
    def __init__(self, context: Context, reasons: dict[Field, dict[Engine, str]] | None = None) -> None:
        self._reasons = reasons or {}
        Manifest.check_fit(context)
        self.context = context = _without_untried_models(context)
        self._rulebook = Rulebook(context)
        self._validator = Validator(context)
        self.fields = fillable_fields(context)

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets the context, and what has been settled about the engines."""
        return Imputing, (self.context.portable(), dict(self._reasons))

    def tasks(self) -> list[tuple[Engine, str]]:
        """Each engine with each label that it has work on. They can run in any order, and anywhere."""
        labels = dict.fromkeys(field.label for field in self.fields)
        return [(engine, label) for label in labels for engine in ENGINES if self.fields_of(label, engine)]

    def fields_of(self, label: str, engine: Engine | None = None) -> list[Field]:
        return [
            field for field in self.fields if field.label == label and (not engine or engine in self.engines_for(field))
        ]

    def engines_for(self, field: Field) -> list[Engine]:
        return [engine for engine in ENGINES if engine not in self._skipped(field)]

    def propose(self, engine: Engine, label: str) -> Iterator[tuple[Field, Proposals]]:
        return engines.propose(self.context, self._rulebook, engine, self.fields_of(label, engine))

    def by_rules(self, field: Field) -> Proposals:
        return rules_engine.propose(Target.of(self.context, field, Engine.RULES), self._rulebook)

    def choose(self, field: Field, proposals: list[Proposals]) -> Choices:
        """`proposals` come in the order of `engines_for`."""
        target, nothing = (
            Target.of(self.context, field, CHOOSING),
            Proposals.of(self.context.profile[field].type, [], {}),
        )
        chosen = choose(target, Proposals.joined([nothing, *proposals]), self._validator)
        skipped = {
            engine.value: f"skipped: {why}"
            for engine, why in self._skipped(field).items()
            if engine is not Engine.RULES
        }
        return replace(
            chosen, measured=msgspec.structs.replace(chosen.measured, engines=skipped | chosen.measured.engines)
        )

    def decide(self, choices: dict[Field, Choices]) -> Imputed:
        context = self.context
        if not context.settings.independent_rows and context.settings.engine in (Engine.AUTO, Engine.RULES):
            choices = with_further_passes(context, self._rulebook, self._validator, choices)
        models = dict(context.models or Manifest.of(context).saved())
        for chosen in choices.values():
            models |= chosen.models
        texts = dict.fromkeys(text for chosen in choices.values() for text in chosen.unstored_rules)
        cited = [
            msgspec.structs.replace(user_rule(context.graph, parse_rule(text)), origin=Origin.MINED) for text in texts
        ]
        measures = {field: chosen.measured for field, chosen in choices.items()}
        decisions = decide(context, self._validator, choices)
        return Imputed(decisions, measures, {} if models == context.models else models, cited, column_verdicts(context))

    def _skipped(self, field: Field) -> dict[Engine, str]:
        if field not in self._reasons:
            self._reasons[field] = reasons_to_skip(self.context, self._rulebook, field)
        return self._reasons[field]


def _without_untried_models(context: Context) -> Context:
    """A stored model that was never tried on new groups cannot say how sure it is of one, so it is fitted again."""
    models = dict(context.models or {})
    for field in filter(context.is_wanted, context.schema.fields) if models else ():
        stored = models.get(memory_name(CHOOSING, field))
        if stored and new_groups(context, field) and not Memory(stored).holds(f"calibration{IN_NEW_GROUPS}"):
            for step in (CHOOSING, *ENGINES):
                models.pop(memory_name(step, field), None)
    return context if len(models) == len(context.models or {}) else replace(context, models=models)
