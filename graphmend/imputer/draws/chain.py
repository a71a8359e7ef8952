"""Chained equations: each property's holes are drawn in turn, given the values just drawn for the others.

van Buuren and Groothuis-Oudshoorn, "mice: Multivariate Imputation by Chained Equations in R", JSS 45, 2011. Each turn
weighs the known rows anew, so that its model varies as much as the data leaves open: Rubin, "The Bayesian Bootstrap",
Annals of Statistics 9, 1981.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.profile import Profile
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.draws.donors import Donors
from graphmend.rule_miner.patterns.terms import Term

SWEEPS = 5
"""As in mice. The first is a joint draw already, given the complete columns."""
MOST_DONORS = 20_000
"""Each chain takes its own sample of a longer column, which errs towards wider intervals."""
MOST_PATTERNS = 6
"""Each costs a fit. The holes of the rarer ones share one."""


class Equation(NamedTuple):
    """What one property is drawn from."""

    field: Field
    holes: Positions
    known: Positions
    terms: list[Term]
    followers: dict[Field, Positions]
    """The holes of the later properties that a binding rule ties to this one."""


class Chain:
    def __init__(self, profile: Profile, equations: list[Equation], random: np.random.Generator) -> None:
        self._profile, self._random = profile, random
        self._equations = {
            equation.field: equation._replace(known=random.permutation(equation.known)[:MOST_DONORS])
            for equation in equations
        }
        self._weights = {field: self._new_weights(field) for field in self._equations}

    def run(self, graph: EncodedGraph, avoided: dict[Field, Positions]) -> EncodedGraph:
        """Fill the holes that are empty in `graph`. `avoided` has a code or -1 for each of an equation's holes."""
        is_open = {field: ~graph.column(field).known[of.holes] for field, of in self._equations.items()}
        fields = [field for field in self._equations if is_open[field].any()]
        for sweep in range(SWEEPS if len(fields) > 1 else 1):
            for place, field in enumerate(fields):
                holes, unwanted = self._equations[field].holes[is_open[field]], avoided[field][is_open[field]]
                # Weights that stayed would pull the same way in each sweep, and the copies would differ too much.
                self._weights[field] = self._new_weights(field)
                for part, followers in _patterns(holes, self._equations[field].followers):
                    unread = followers + (fields[place:] if sweep == 0 else [])
                    codes = self.donors(graph, field, unread).draw(holes[part], unwanted[part])
                    graph = graph.with_codes(field, holes[part], codes)
        return graph

    def donors(self, graph: EncodedGraph, field: Field, unread: list[Field]) -> Donors:
        known = self._equations[field].known
        terms = [term for term in self._equations[field].terms if not any(map(term.depends_on, unread))]
        return Donors(self._profile, graph, field, terms, known, self._weights[field], self._random)

    def _new_weights(self, field: Field) -> Floats:
        return self._random.exponential(size=len(self._equations[field].known))


def _patterns(holes: Positions, followers: dict[Field, Positions]) -> Iterator[tuple[Positions, list[Field]]]:
    """Parts of the holes, each with the followers that its rows lack too.

    Those will follow from the value that is drawn, so reading them would only give back the value of the sweep before.
    """
    if not followers:
        yield np.arange(len(holes)), []
        return
    lacks = np.column_stack([np.isin(holes, theirs) for theirs in followers.values()])
    _, patterns, counts = np.unique(lacks, axis=0, return_inverse=True, return_counts=True)
    ranks = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), MOST_PATTERNS - 1)[patterns.ravel()]
    for rank in np.unique(ranks):
        part = np.flatnonzero(ranks == rank)
        yield part, [field for place, field in enumerate(followers) if lacks[part, place].any()]
