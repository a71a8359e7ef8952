"""The steps of imputing: each engine proposes for a label, each property's values are chosen, and all are decided."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import polars as pl

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.verdict import ColumnVerdict
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.imputer.context import Context, Judged, in_parallel
from graphmend.imputer.decisions.decide import decide, is_fillable
from graphmend.imputer.decisions.further_passes import with_further_passes
from graphmend.imputer.decisions.prospects import Prospect, prospects
from graphmend.imputer.engines import Proposed, reasons_to_skip, run_engine
from graphmend.imputer.manifest import Manifest
from graphmend.imputer.models import SCORING, Models, model_name, save_model
from graphmend.imputer.proposers.evidence.dependencies import Rulebook
from graphmend.imputer.proposers.proposals import Proposals
from graphmend.imputer.questions.blanks.verdicts import column_verdicts, judged_holes
from graphmend.imputer.questions.holes import HoleQuestion
from graphmend.imputer.questions.question import Question
from graphmend.imputer.reuse import stored_scoring, with_usable_models
from graphmend.imputer.scoring.beliefs import Beliefs
from graphmend.imputer.scoring.model import ScoringModel
from graphmend.imputer.scoring.validation import Validator
from graphmend.imputer.settings import ENGINES, Engine
from graphmend.imputer.trials.measures import Measured
from graphmend.rule_miner.mining import cited_rule

log = logging.getLogger(__name__)
NO_QUESTION = "it has no hole to ask about"


@dataclass(frozen=True)
class Imputed:
    decisions: pl.DataFrame
    measures: dict[Field, Measured]
    models: Models
    """All that a later run needs to reuse. There are none if this run only reused those that are stored."""
    cited: list[RuleRecord]
    """Rules that values cite, and that are too weak to be among the mined ones."""
    verdicts: list[ColumnVerdict]
    prospects: list[Prospect]


class Assessment(NamedTuple):
    """What is found out about a property before any engine runs. That can take seconds, so it is handed on."""

    judged: list[Judged]
    skipped: dict[Engine, str]
    """The engines that will not work on it, and why."""


class Imputing:
    def __init__(self, context: Context) -> None:
        self._reasons: dict[Field, dict[Engine, str]] = {}
        self.context = context = with_usable_models(context)
        self._rulebook = Rulebook(context)
        self._validator = Validator(context)

    def __reduce__(self) -> tuple[object, ...]:
        return Imputing, (self.context.portable(),)

    @property
    def fields(self) -> list[Field]:
        """Those that the engines work on."""
        return [field for field in self.holed_fields if is_fillable(self.context, field)]

    @property
    def holed_fields(self) -> list[Field]:
        return list(filter(self.context.is_wanted, self.context.schema.fields))

    def assess(self, field: Field) -> Assessment:
        skipped = self._skipped(field) if is_fillable(self.context, field) else dict.fromkeys(ENGINES, NO_QUESTION)
        return Assessment(judged_holes(self.context, field), skipped)

    def adopt(self, assessments: Mapping[Field, Assessment]) -> None:
        """They may come from another process."""
        for field, (judged, skipped) in assessments.items():
            self.context.judged[field], self._reasons[field] = judged, skipped

    def fields_of(self, label: str, engine: Engine | None = None) -> list[Field]:
        own = (field for field in self.holed_fields if field.label == label and is_fillable(self.context, field))
        return [field for field in own if not engine or engine in self.engines_for(field)]

    def engines_for(self, field: Field) -> list[Engine]:
        return [engine for engine in ENGINES if engine not in self._skipped(field)]

    def propose(self, engine: Engine, label: str) -> Iterator[tuple[Field, Proposed]]:
        fields = self.fields_of(label, engine)
        if engine is Engine.RULES:
            return zip(fields, in_parallel(self.by_rules, fields), strict=True)
        questions = [self._question(field) for field in fields]
        return zip(fields, run_engine(self.context, self._rulebook, engine, questions), strict=True)

    def by_rules(self, field: Field) -> Proposed:
        [proposed] = run_engine(self.context, self._rulebook, Engine.RULES, [self._question(field)])
        return proposed

    def choose(self, field: Field, proposed: list[Proposed]) -> Beliefs:
        """`proposed` comes in the order of `engines_for`."""
        question, nothing = self._question(field), Proposals.of(self.context.profile[field].type, [], {})
        models = {name: model for part in proposed for name, model in part.models.items()}
        if (scoring := stored_scoring(self.context, field)) is None:
            held_out = Proposals.joined([nothing, *(part.held_out for part in proposed if part.held_out)])
            scoring = ScoringModel.fit(question.trials(), self.engines_for(field), held_out, self._validator)
            models[model_name(SCORING, field)] = save_model(scoring)
        real = Proposals.joined([nothing, *(part.real for part in proposed)])
        beliefs = scoring.believe(self.context, question.view(), real, self._validator)
        skipped = {of.value: f"skipped: {why}" for of, why in self._skipped(field).items() if of is not Engine.RULES}
        for engine, why in skipped.items():
            log.info("%s: %s %s", field, engine, why)
        measured = msgspec.structs.replace(beliefs.measured, engines=skipped | beliefs.measured.engines)
        return replace(beliefs, measured=measured, models=models)

    def decide(self, beliefs: dict[Field, Beliefs]) -> Imputed:
        context = self.context
        if not context.settings.independent_rows and context.settings.engine in (Engine.AUTO, Engine.RULES):
            beliefs = with_further_passes(context, self._rulebook, self._validator, beliefs)
        models = dict(context.models or Manifest.of(context).saved())
        for believed in beliefs.values():
            models |= believed.models
        texts = dict.fromkeys(text for believed in beliefs.values() for text in believed.unstored_rules)
        cited = [cited_rule(context.graph, text) for text in texts]
        measures = {field: believed.measured for field, believed in beliefs.items()}
        decisions = decide(context, self._validator, beliefs)
        fitted, verdicts = {} if models == context.models else models, column_verdicts(context)
        return Imputed(decisions, measures, fitted, cited, verdicts, prospects(context, beliefs, decisions))

    def _question(self, field: Field) -> Question:
        return HoleQuestion(self.context, field)

    def _skipped(self, field: Field) -> dict[Engine, str]:
        if field not in self._reasons:
            self._reasons[field] = reasons_to_skip(self.context, self._rulebook, self._question(field))
        return self._reasons[field]
