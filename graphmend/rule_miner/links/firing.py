"""Where a rule about links fires. It serves users' rules, which may have any shape, so it joins frames."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.schema import to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.link_rule import Condition, Equal, Known, LinkRule, Member, Overlap
from graphmend.graph_schema.rules.rule import Attribute, Constant, Edge, Entity, Node
from graphmend.rule_miner.links.network import Network

MOST_MATCHES = 5_000_000
"""They take a few hundred MB. A rule with more has most likely left two of its nodes unconnected."""
VALUE = " value"
"""A column that no variable can be named like."""
LISTS, PROPERTIES = (Form.MEMBER,), (Form.VALUE, Form.MEMBER)


class Fired(NamedTuple):
    """The distinct links that a rule concludes, whether or not the graph has them."""

    predicate: int
    starts: Positions
    ends: Positions
    matches: pl.DataFrame
    """For each link, one node for each variable."""


def fired_by(network: Network, rule: LinkRule) -> Fired:
    """Raise `RuleError` if the rule does not fit the graph."""
    nodes = pl.int_range(len(network.graph.keys), eager=True)
    parts = [_holders(network, node) if node.label else nodes.to_frame(node.var) for node in rule.nodes]
    parts += [_pairs(network, edge) for edge in rule.edges]
    parts += [part for place, given in enumerate(rule.given) for part in _tests(network, given, f"{VALUE} {place}")]
    then, end = rule.then, f"{VALUE} node"
    if isinstance(then, Edge):
        predicate, start, end = _asked(network, (Form.RELATIONSHIP,), then.type), then.source, then.target
    elif isinstance(then, Node):
        predicate, start = _asked(network, (Form.LABEL,), None), then.var
        parts += _gained(network, predicate, Constant(then.label), end)
    else:
        predicate, start = _asked(network, LISTS, then.of.name), then.of.var
        parts += _gained(network, predicate, then.value, end)
    matches, names = _joined(parts), [node.var for node in rule.nodes]
    if not any(isinstance(given, Equal) and isinstance(given.left, Entity) for given in rule.given):
        matches = matches.filter(True, *(pl.col(one) != pl.col(other) for one, other in combinations(names, 2)))
    matches = matches.sort(matches.columns).unique(list({start, end}), keep="first", maintain_order=True)
    return Fired(predicate, matches[start].to_numpy(), matches[end].to_numpy(), matches.select(names))


def _gained(network: Network, predicate: int, value: Attribute | Constant, column: str) -> list[pl.DataFrame]:
    """A concluded label or member, and the node that stands for it."""
    own, offered = network.graph.predicates[predicate], _values(network, value, VALUE)
    if isinstance(value, Constant) and offered.item() not in own.values:
        raise RuleError(f"no node has the {own.form} {offered.item()!r} yet, so none can gain it")
    return [offered, pl.DataFrame({VALUE: own.values, column: np.arange(len(own.values)) + network.offsets[predicate]})]


def _joined(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Always with the part that gives the fewest rows, which are counted before they are made."""
    parts = sorted(parts, key=len)
    matches = parts.pop(0)

    def rows_with(part: pl.DataFrame) -> float:
        if not (shared := [name for name in part.columns if name in matches.columns]):
            return len(matches) * len(part)
        ours, theirs = (frame.group_by(shared).len(f"{VALUE}s") for frame in (matches, part))
        both = ours.join(theirs, shared).select(pl.exclude(shared)).to_numpy()
        return float(both.astype(float).prod(axis=1).sum())

    while parts:
        is_apart = [not {*part.columns} & {*matches.columns} for part in parts]
        sizes = [
            np.inf if apart and not all(is_apart) else rows_with(p) for p, apart in zip(parts, is_apart, strict=True)
        ]
        if min(sizes) > MOST_MATCHES:
            raise RuleError(f"it has over {MOST_MATCHES:,} matches; narrow it with a relationship or a condition")
        part = parts.pop(int(np.argmin(sizes)))
        shared = [name for name in part.columns if name in matches.columns]
        matches = matches.join(part, shared) if shared else matches.join(part, how="cross")
    return matches


def _tests(network: Network, given: Condition, value: str) -> Iterator[pl.DataFrame]:
    """Both sides of a comparison get the column `value`, so that joining them compares them."""
    match given:
        case Known():
            yield _values(network, given.of, value).select(given.of.var).unique()
        case Equal() | Overlap():
            yield from (_values(network, side, value) for side in (given.left, given.right))
        case Member():
            if isinstance(given.value, Attribute) and _numbers(network, LISTS, given.value.name):
                raise RuleError(f"{given.value.name} is a list; to compare two lists after IF, use overlap(a, b)")
            yield from (_values(network, side, value) for side in (given.value, given.of))


def _values(network: Network, of: Attribute | Entity | Constant, column: str) -> pl.DataFrame:
    if isinstance(of, Constant):
        return to_text(pl.Series([of.value])).to_frame(column)
    if isinstance(of, Entity):
        keys = network.graph.keys
        return pl.DataFrame({of.var: np.arange(len(keys)), column: keys})
    starts, ends = _facts(network, PROPERTIES, of.name)
    return pl.DataFrame({of.var: starts, column: network.names.gather(ends)})


def _holders(network: Network, node: Node) -> pl.DataFrame:
    starts, ends = _facts(network, (Form.LABEL,), None)
    if not len(starts := starts[(network.names.gather(ends) == node.label).to_numpy()]):
        raise RuleError(f"no node has the label {node.label}")
    return pl.DataFrame({node.var: starts})


def _pairs(network: Network, edge: Edge) -> pl.DataFrame:
    starts, ends = _facts(network, (Form.RELATIONSHIP,), edge.type)
    if edge.source == edge.target:
        return pl.DataFrame({edge.source: starts[starts == ends]})
    return pl.DataFrame({edge.source: starts, edge.target: ends})


def _numbers(network: Network, forms: tuple[Form, ...], name: str | None) -> list[int]:
    return [i for i, p in enumerate(network.graph.predicates) if p.form in forms and name in (None, p.name)]


def _facts(network: Network, forms: tuple[Form, ...], name: str | None) -> tuple[Positions, Positions]:
    if not (numbers := _numbers(network, forms, name)) and name:
        raise RuleError(f"the graph has no {'relationship' if Form.RELATIONSHIP in forms else 'property'} {name}")
    _, starts, ends = network.facts[np.isin(network.facts[:, 0], numbers)].T
    return starts, ends


def _asked(network: Network, forms: tuple[Form, ...], name: str | None) -> int:
    for number in _numbers(network, forms, name):
        if number in network.asked:
            return number
    raise RuleError(
        f"the graph has no {name or 'label'} that could gain links. Those are relationships other than foreign keys, "
        "labels and lists, of which it must have at least one already"
    )
