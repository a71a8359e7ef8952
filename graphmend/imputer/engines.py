"""Which engines work on which property, and running them. A network's engine is imported only when it runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from graphmend.graph_schema.capacity import has_room_for_networks
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import Context
from graphmend.imputer.dini import quick_trial as dini_trial
from graphmend.imputer.dini.table import is_variable
from graphmend.imputer.gig import quick_trial as gig_trial
from graphmend.imputer.gig.phrases import Phrases
from graphmend.imputer.models import Models, load_model, model_name, save_model
from graphmend.imputer.proposers.evidence.dependencies import Rulebook
from graphmend.imputer.proposers.evidence.selection import SourceSelection
from graphmend.imputer.proposers.numbers.inputs import is_reading
from graphmend.imputer.proposers.proposals import Proposals
from graphmend.imputer.proposers.proposer import Proposer
from graphmend.imputer.proposers.rules_engine import RulesProposer
from graphmend.imputer.questions.blanks.verdicts import asked_holes
from graphmend.imputer.questions.holes import HoleQuestion
from graphmend.imputer.questions.question import Question
from graphmend.imputer.reuse import stored_scoring
from graphmend.imputer.settings import ENGINES, Effort, Engine

LEAST_KNOWN = 200
"""A network learns nothing from fewer cells that counting them would not tell."""
MOST_PROPERTIES = 24
"""Of one label. A network's cost grows with the square of those that it fills."""
SETTLED = 0.8
"""The rules leave nothing worth a network's time if they are sure and right on this share of the hidden cells."""
NO_MODEL = "it has no stored model"


@dataclass(frozen=True)
class Proposed:
    """What one engine gives for one property."""

    held_out: Proposals | None
    """For the trials. There are none where a stored model was used."""
    real: Proposals
    models: Models
    """What was fitted. A network's model comes with the first of its properties."""


def run_engine(
    context: Context, rulebook: Rulebook, engine: Engine, questions: Sequence[Question]
) -> Iterator[Proposed]:
    """Fit or load the one model that these questions share, and propose for each."""
    proposer, first = _proposer(context, rulebook, engine), questions[0].field
    name = model_name(engine, first if engine is Engine.RULES else first.label)
    if context.models and stored_scoring(context, first):
        model = load_model(context.models.get(name, b""), proposer.model_type)
        yield from (Proposed(None, proposer.propose(model, question.view()), {}) for question in questions)
        return
    model, held_out = proposer.fit([question.trials() for question in questions])
    for question, tried in zip(questions, held_out, strict=True):
        models = {name: save_model(model)} if question.field == first else {}
        yield Proposed(tried, proposer.propose(model, question.view()), models)


def _proposer(context: Context, rulebook: Rulebook, engine: Engine) -> Proposer[Any]:
    if engine is Engine.GIG:
        from graphmend.imputer.gig.engine import GigProposer

        return GigProposer(context, rulebook)
    if engine is Engine.DINI:
        from graphmend.imputer.dini.engine import DiniProposer

        return DiniProposer(context)
    return RulesProposer(context, rulebook)


def reasons_to_skip(context: Context, rulebook: Rulebook, question: Question) -> dict[Engine, str]:
    settings, field = context.settings, question.field
    stored = stored_scoring(context, field)
    if stored or context.models:
        had = stored.engines if stored else [Engine.RULES]
        return {engine: NO_MODEL for engine in ENGINES if engine not in had}
    reasons = (
        {} if is_variable(context, field) else {Engine.DINI: "the column holds no numbers, and many different values"}
    )
    if field in context.refitted:
        return reasons | {engine: NO_MODEL for engine in ENGINES if engine not in context.refitted[field]}
    if settings.engine is not Engine.AUTO:
        return reasons | {engine: "another engine was chosen" for engine in ENGINES if engine is not settings.engine}
    if Engine.AUTO in settings.without or Engine.RULES in settings.without:
        raise InputError("--without takes gig or dini. To use one engine alone, name it with --engine.")
    described = context.profile[field]
    if described.is_continuous:
        reasons[Engine.GIG] = "it picks among known values, and this column holds amounts"
    elif not described.kind.is_quantity:
        reasons[Engine.DINI] = "it estimates amounts, and this column holds none"
    if shared := _nothing_to_gain(context, rulebook, question):
        reasons = dict.fromkeys((Engine.GIG, Engine.DINI), shared) | reasons
    elif settings.effort is not Effort.BEST and is_reading(context, field):
        reasons = dict.fromkeys((Engine.GIG, Engine.DINI), "the readings around a cell tell it better") | reasons
    if Engine.GIG not in (*reasons, *settings.without) and (why := _no_gain_from_gig(context, rulebook, question)):
        reasons[Engine.GIG] = why
    is_tried = settings.effort is not Effort.BEST and not context.is_output(field)
    if Engine.DINI not in (*reasons, *settings.without) and is_tried:
        reasons |= {Engine.DINI: why} if (why := dini_trial.reason_to_skip(question.trials())) else {}
    return reasons | dict.fromkeys(settings.without, "it was left out")


def _nothing_to_gain(context: Context, rulebook: Rulebook, question: Question) -> str | None:
    field = question.field
    if context.settings.effort is Effort.FAST:
        return "--effort fast trains no network"
    if context.graph.snapshot.sampled and not has_room_for_networks():
        return "the graph is cleaned in parts, and the memory is needed for those"
    if context.profile[field].known < LEAST_KNOWN or context.profile[field].distinct < 2:
        return "there is too little to learn from"
    most_holed = context.once(("most holed", field.label), lambda: _most_holed(context, field.label))
    if context.settings.effort is not Effort.BEST and field not in most_holed and not context.is_output(field):
        return f"{MOST_PROPERTIES} other columns have as many blanks or more"
    selection = SourceSelection(question.trials())
    selection.consider([*rulebook.rules(field), *rulebook.hints(field)])
    return "the rules already get the known cells right" if 1 - selection.unsolved >= SETTLED else None


def _no_gain_from_gig(context: Context, rulebook: Rulebook, question: Question) -> str | None:
    field, described = question.field, context.profile[question.field]
    if described.distinct > described.known / 2 and not ((cut := Phrases.of(context, field)) and cut.holds_values):
        return "its values seldom repeat"
    if context.settings.effort is Effort.BEST or context.settings.text_encoder:  # only GIG reads the encoder
        return None
    if len(asked_holes(context, field)) < gig_trial.LEAST_HOLES and not context.is_fitted_anyway(field):
        return "there are too few holes to be worth its time"
    if described.known >= gig_trial.LEAST_KNOWN:
        return context.once(("gig trial", field), lambda: gig_trial.reason_to_skip(question.trials(), rulebook))
    # It cannot train a network by itself, but can share the one that its label gets anyway.
    teachers = (
        HoleQuestion(context, other)
        for other in filter(context.is_wanted, context.schema.fields)
        if other.label == field.label and context.profile[other].known >= gig_trial.LEAST_KNOWN
    )
    is_shared = any(Engine.GIG not in reasons_to_skip(context, rulebook, teacher) for teacher in teachers)
    return None if is_shared else f"it needs {gig_trial.LEAST_KNOWN:,} known cells to do better than the rules"


def _most_holed(context: Context, label: str) -> list[Field]:
    fields = [field for field in context.schema.fields if field.label == label and context.is_wanted(field)]
    return sorted(fields, key=lambda field: -context.profile[field].holes)[:MOST_PROPERTIES]
