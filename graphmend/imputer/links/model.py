"""What is saved of a search for links, and what it may spend."""

from typing import NamedTuple

from msgspec import Struct

from graphmend.graph_schema.model.links import LinkGraph
from graphmend.imputer.links.confidence import Confidence
from graphmend.imputer.links.knowledge import Knowledge
from graphmend.imputer.links.ranking import Ranking


class LinkModel(Struct, frozen=True):
    graph: LinkGraph
    """The one that it was fitted on. Rules need it to fire, so questions need nothing else."""
    knowledge: Knowledge
    ranking: Ranking
    confidence: Confidence | None
    """None where there was nothing to hide."""
    least_promise: dict[int, float] = {}
    """By predicate, of the conclusions that were tried. The confidence says nothing about far weaker ones."""


class Spending(NamedTuple):
    """It is counted in steps, so that results do not depend on the machine."""

    mined_examples: int
    ridge_rows: int
    hidden_links: tuple[int, int]
    """The least, for which a small graph gets several trials, and the most."""
    embedded_examples: int
    concluded_starts: int
    """The start nodes whose conclusions are examined. A large graph gets more."""
    has_gig: bool


LIGHT = Spending(1_000, 600, (200, 400), 0, 400, False)
"""For the link tables of ordinary tables, where this search must cost less than the rest of a run."""
QUICK = Spending(10_000, 1_000, (600, 4_000), 0, 3_000, False)
FULL = Spending(100_000, 2_500, (3_000, 24_000), 3_000_000, 8_000, True)
