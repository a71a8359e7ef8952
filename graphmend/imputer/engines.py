"""Which engines work on which property. An engine is imported only when it runs."""

from collections.abc import Iterator

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import Context, in_parallel
from graphmend.imputer.dini.table import is_variable
from graphmend.imputer.proposers import rules_engine
from graphmend.imputer.proposers.evidence.dependencies import Rulebook
from graphmend.imputer.proposers.evidence.poll import Poll
from graphmend.imputer.proposers.numbers.inputs import is_reading
from graphmend.imputer.proposers.proposals import Proposals
from graphmend.imputer.settings import Effort, Engine
from graphmend.imputer.trials.hidden_cells import CHOOSING, Target, memory_name

ENGINES = (Engine.RULES, Engine.GIG, Engine.DINI)
LEAST_KNOWN = 200
MOST_PROPERTIES = 24
"""Of one label. A network's cost grows with the square of those that it fills."""
SETTLED = 0.8
"""The rules leave nothing worth a network's time if they are sure and right on this share of the hidden cells."""


def reasons_to_skip(context: Context, rulebook: Rulebook, field: Field) -> dict[Engine, str]:
    settings, models = context.settings, context.models or {}
    if memory_name(CHOOSING, field) in models:
        return {engine: "it has no stored model" for engine in ENGINES if memory_name(engine, field) not in models}
    if models:
        return dict.fromkeys((Engine.GIG, Engine.DINI), "it has no stored model")
    reasons = {} if is_variable(context, field) else {Engine.DINI: "the property is no number, and has many values"}
    if settings.engine is not Engine.AUTO:
        return reasons | {engine: "another engine was chosen" for engine in ENGINES if engine is not settings.engine}
    if Engine.AUTO in settings.without or Engine.RULES in settings.without:
        raise InputError("--without takes gig or dini. To use one engine alone, name it with --engine.")
    described = context.profile[field]
    reasons |= (
        {Engine.GIG: "the property is a quantity"}
        if described.kind.is_quantity
        else {Engine.DINI: "the property is no quantity"}
    )
    if shared := _nothing_to_gain(context, rulebook, field):
        reasons = dict.fromkeys((Engine.GIG, Engine.DINI), shared) | reasons
    elif settings.effort is not Effort.BEST and is_reading(context, field):
        reasons.setdefault(Engine.DINI, "the readings around a cell tell it better")
    elif described.distinct > described.known / 2:
        reasons.setdefault(Engine.GIG, "its values seldom repeat")
    return reasons | dict.fromkeys(settings.without, "it was left out")


def _nothing_to_gain(context: Context, rulebook: Rulebook, field: Field) -> str | None:
    if context.settings.effort is Effort.FAST:
        return "the effort is fast"
    if context.profile[field].known < LEAST_KNOWN or context.profile[field].distinct < 2:
        return "there is too little to learn from"
    most_holed = context.once(("most holed", field.label), lambda: _most_holed(context, field.label))
    if context.settings.effort is not Effort.BEST and field not in most_holed and not context.is_output(field):
        return f"{MOST_PROPERTIES} other properties have as many holes or more"
    poll = Poll(Target.of(context, field, Engine.RULES))
    poll.try_out([*rulebook.rules(field), *rulebook.hints(field)])
    return "the rules settle the hidden cells" if 1 - poll.unsolved >= SETTLED else None


def _most_holed(context: Context, label: str) -> list[Field]:
    fields = [field for field in context.schema.fields if field.label == label and context.is_wanted(field)]
    return sorted(fields, key=lambda field: -context.profile[field].holes)[:MOST_PROPERTIES]


def propose(
    context: Context, rulebook: Rulebook, engine: Engine, fields: list[Field]
) -> Iterator[tuple[Field, Proposals]]:
    """The properties are of one label."""
    targets = [Target.of(context, field, engine) for field in fields]
    if engine is Engine.GIG:
        from graphmend.imputer.gig import engine as gig

        return gig.propose(targets, rulebook)
    if engine is Engine.DINI:
        from graphmend.imputer.dini import engine as dini

        return dini.propose(targets)
    return zip(fields, in_parallel(lambda target: rules_engine.propose(target, rulebook), targets), strict=True)
