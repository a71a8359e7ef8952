"""The engine that needs no neural network: rules, and the statistics around them."""

from dataclasses import replace

from graphmend.graph_schema.model.config import Kind
from graphmend.imputer.proposers.evidence.absences import AbsenceSource, absence_sources
from graphmend.imputer.proposers.evidence.children import ChildSource, child_sources
from graphmend.imputer.proposers.evidence.dependencies import DependencySource, Rulebook
from graphmend.imputer.proposers.evidence.forest import ForestSource, forest_sources
from graphmend.imputer.proposers.evidence.groups import GroupSource, commonest, group_sources
from graphmend.imputer.proposers.evidence.order import OrderSource, order_sources
from graphmend.imputer.proposers.evidence.places import PlaceSource, place_sources
from graphmend.imputer.proposers.evidence.poll import Poll
from graphmend.imputer.proposers.evidence.respelt import RespeltSource, respelt_sources
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.evidence.spelled import SpelledSource, spelled_sources
from graphmend.imputer.proposers.evidence.words import WordSource, word_sources
from graphmend.imputer.proposers.numbers.estimators import estimate
from graphmend.imputer.proposers.proposals import Proposals
from graphmend.imputer.trials.hidden_cells import Target

AnySource = (
    AbsenceSource
    | ChildSource
    | DependencySource
    | ForestSource
    | GroupSource
    | OrderSource
    | PlaceSource
    | RespeltSource
    | SpelledSource
    | WordSource
)
WORTH_MORE_WORK = 0.01
"""The costly sources are asked only while more than this share of the hidden cells is unsolved."""


def propose(target: Target, rulebook: Rulebook) -> Proposals:
    poll = Poll(target)
    sources = target.memory.learn("sources", list[AnySource], lambda: _audition(target, rulebook, poll))
    if target.memory.is_recalled:
        poll.ask(sources, always_keep=True)
    is_estimated = target.memory.learn("is estimated", bool, lambda: _is_estimated(target, poll))
    return replace(poll.proposals(estimate(target) if is_estimated else {}), models=target.learned())


def _is_estimated(target: Target, poll: Poll) -> bool:
    """Quantities are. So are codes spelled as numbers that nothing settles, since those are often given in order."""
    described = target.context.profile[target.field]
    is_code = described.type.is_number and described.kind is Kind.CATEGORY and described.distinct > 20
    is_open = poll.unsolved > 0.5 and not target.context.schema.links_through(target.field)
    return described.kind.is_quantity or (is_code and is_open)


def _audition(target: Target, rulebook: Rulebook, poll: Poll) -> list[Source]:
    context, field = target.context, target.field
    poll.ask([commonest(field), *rulebook.rules(field)], always_keep=True)
    poll.ask(rulebook.hints(field))
    if not context.settings.independent_rows:
        poll.ask(order_sources(context, field))
    if context.profile[field].distinct < context.profile[field].known:
        poll.ask(group_sources(context, field, rulebook))
    for costly in (
        child_sources,
        place_sources,
        spelled_sources,
        respelt_sources,
        word_sources,
        forest_sources,
    ):
        if poll.unsolved > WORTH_MORE_WORK:
            poll.ask(costly(context, field))
    if poll.unsolved:
        poll.ask(absence_sources(context, field))
    return poll.kept
