"""The engine that needs no neural network: rules, and the statistics around them."""

from graphmend.imputer.evidence.dependencies import Rulebook
from graphmend.imputer.evidence.forest import forest_sources
from graphmend.imputer.evidence.groups import commonest, group_sources
from graphmend.imputer.evidence.order import order_sources
from graphmend.imputer.evidence.source import Poll
from graphmend.imputer.evidence.spelled import spelled_sources
from graphmend.imputer.evidence.words import word_sources
from graphmend.imputer.numbers.estimators import estimate
from graphmend.imputer.proposals import Proposals
from graphmend.imputer.trials import Target

WORTH_MORE_WORK = 0.01
"""The costly sources are asked only while more than this share of the hidden cells is unsolved."""


def propose(target: Target, rulebook: Rulebook) -> Proposals:
    context, field, poll = target.context, target.field, Poll(target)
    described = context.profile[field]
    poll.ask([commonest(field), *rulebook.rules(field)], always_keep=True)
    poll.ask(rulebook.hints(field))
    poll.ask(order_sources(context, field))
    if described.distinct < described.known:
        poll.ask(group_sources(context, field, rulebook))
    for costly in (spelled_sources, word_sources, forest_sources):
        if poll.unsolved > WORTH_MORE_WORK:
            poll.ask(costly(context, field))
    return poll.proposals(estimate(target) if described.kind.is_quantity else {})
