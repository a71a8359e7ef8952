"""The relationships that a graph has and its rules speak against.

Each cause is a sign that nearly every wrong relationship would show, and nearly no relationship does. Its doubt is the
share of those that show it which the usual rate of errors accounts for.
"""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats, Mask, ranks_within, sample, sum_by
from graphmend.graph_schema.model.links import DOUBTED_LINKS, Form, LinkCause
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.link_rule import LinkRuleRecord
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.imputer.links.explaining import named, record_of
from graphmend.rule_miner.links.bounds import cardinality, fitting_ends
from graphmend.rule_miner.links.network import find, rows_of
from graphmend.rule_miner.links.paths import PathRules
from graphmend.rule_miner.links.spelling import Speller
from graphmend.rule_miner.links.walks import NO_STEP, Walker

USUAL_ERRORS = 0.005
"""The share of relationships that is taken to be wrong. A sign that is far more common has honest exceptions."""
LEAST_LINKS, SCREENED = 100, 300
LEAST_DOUBT, MOST_DOUBT = 0.2, 0.9
TELLING_RULES, LEAST_CONFIDENCE = 8, 0.1
"""The rules whose silence counts. A weaker one would fire for a wrong link too."""
MOST_UNSUPPORTED = 0.02
WRONG_IF_UNSUPPORTED = 0.25
"""More often the link that would support it is missing, and that one is then listed too."""
HONEST_EXCEPTIONS = 0.003
"""Even a sign that is rarer than errors is shown by this share of right relationships."""


def doubted_links(walker: Walker, rules: dict[int, PathRules]) -> tuple[pl.DataFrame, list[LinkRuleRecord]]:
    network, lines, cited = walker.network, [pl.DataFrame(schema=DOUBTED_LINKS)], []
    for predicate in network.asked:
        starts, ends = network.facts_of(predicate)
        if network.graph.predicates[predicate].form is not Form.RELATIONSHIP or len(starts) < LEAST_LINKS:
            continue
        step, own = 2 * predicate, rules[2 * predicate]
        signs = {LinkCause.WRONG_END: ~fitting_ends(network, step)[ends] | ~fitting_ends(network, step + 1)[starts]}
        excess = [_excess(walker, own, way, starts, ends) for way in (step, step + 1)]
        signs |= {LinkCause.TOO_MANY: excess[0] | excess[1], LinkCause.UNSUPPORTED: _unsupported(walker, own, step)}
        for cause, shows in signs.items():
            doubt = min(USUAL_ERRORS / (shows.mean() + HONEST_EXCEPTIONS), MOST_DOUBT)
            if not shows.any() or doubt < LEAST_DOUBT:
                continue
            texts: dict[str, str | None] = dict.fromkeys(["rule", "source_rule", "path"])
            if cause is LinkCause.UNSUPPORTED:
                doubt *= WRONG_IF_UNSUPPORTED
                best = int(own.hits[: _telling(own)].argmax())
                rule = Speller(network).path_rule(predicate, own.paths[best][own.paths[best] != NO_STEP].tolist())
                cited.append(record_of(rule, own.hits[best], own.matches[best]))
                texts |= {"rule": rule_id(rule), "source_rule": rule_text(rule)}
            said = {name: pl.lit(text, pl.String) for name, text in {"cause": cause.value, **texts}.items()}
            lines.append(named(network, predicate, starts[shows], ends[shows]).with_columns(doubt=float(doubt), **said))
    doubted = pl.concat(lines).sort("doubt", descending=True, maintain_order=True)
    return doubted.unique(["predicate", "start_node", "end_node"], keep="first", maintain_order=True), cited


def _telling(rules: PathRules) -> int:
    return int((rules.confidences[:TELLING_RULES] >= LEAST_CONFIDENCE).sum())


def _support(walker: Walker, rules: PathRules, starts: Positions, ends: Positions) -> Floats:
    """The summed confidence of the telling rules that fire for each link. `starts` must be in order."""
    support = np.zeros(len(starts))
    for nodes, firings in walker.in_batches(rules.paths[: _telling(rules)], np.unique(starts)):
        rows = slice(np.searchsorted(starts, nodes[0]), np.searchsorted(starts, nodes[-1], "right"))
        sums = sum_by(rows_of(firings.weights), rules.confidences[firings.weights.indices], len(firings.pairs) + 1)
        support[rows] = sums[find(find(starts[rows], nodes) * walker.network.size + ends[rows], firings.pairs)]
    return support


def _excess(walker: Walker, rules: PathRules, way: int, starts: Positions, ends: Positions) -> Mask:
    """The links of nodes with too many, which have less support than those that there is room for."""
    nodes, most = (ends if way & 1 else starts), cardinality(walker.network, way)
    crowded = np.flatnonzero(walker.network.degree(way, nodes) > most)
    support = _support(walker, rules, starts[crowded], ends[crowded])
    order = np.lexsort((-support, nodes[crowded]))
    last_with_room = np.arange(len(order)) - ranks_within(nodes[crowded][order]) + most - 1
    shows = np.zeros(len(starts), bool)
    shows[crowded[order]] = support[order] < support[order[last_with_room]]
    return shows


def _unsupported(walker: Walker, rules: PathRules, step: int) -> Mask:
    """The links that no telling rule concludes, if nearly all are concluded and a wrong one would not be."""
    starts, ends = walker.network.facts_of(step >> 1)
    some = np.sort(sample(len(starts), SCREENED))
    if _telling(rules) and (_support(walker, rules, starts[some], ends[some]) == 0).mean() <= MOST_UNSUPPORTED:
        swapped = ends[sample(len(ends), len(some))]
        if (_support(walker, rules, starts[some], swapped) == 0).mean() > 1 / 2:
            return np.asarray((_support(walker, rules, starts, ends) == 0) & (starts != ends))
    return np.zeros(len(starts), bool)
