"""Choosing the parts of a large graph in which links are looked for, and what each of them reads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from graphmend.graph_schema.model.all_facts import all_facts, is_optional, link_table_ends
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.schema import BETWEEN_RESOURCES
from graphmend.graph_schema.model.snapshot import Positions, Snapshot
from graphmend.graph_schema.model.vocabulary import RELATED, RESOURCE
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.layouts.excerpt import Excerpt
from graphmend.graph_schema.store.layouts.interface import Places
from graphmend.graph_schema.store.queries.reach import Reach
from graphmend.imputer.links.regions import regions
from graphmend.rule_miner.links.network import find
from graphmend.services.jobs import sizing
from graphmend.services.jobs.excerpts import Gathering
from graphmend.services.jobs.searches import Joint, Search, places_in
from graphmend.services.jobs.splitting import Split, cells_in
from graphmend.services.kinds.link_graph import MOST_BRIDGING_ROWS, has_links

LINKS_OF_A_VALUE = 0.2
"""A node's values are evidence, and each takes as much memory as this share of a link that is asked about."""


class Linked(NamedTuple):
    """What of a graph the search for links asks about, as far as a sample shows it."""

    joints: list[Joint]
    listed: dict[str, float]
    """By label, the labels and members of lists that a node has."""

    @classmethod
    def of(cls, sample: Snapshot) -> "Linked":
        schema, facts = sample.schema, all_facts(sample)
        joints = [Joint(RESOURCE, None, BETWEEN_RESOURCES)] if schema.vocabulary else []
        for label, table in schema.tables.items():
            joints += [Joint(label, *ends)] if (ends := table.ends or link_table_ends(sample, label)) else []
            for link in (link for link in schema.links_from(label) if is_optional(sample, link)):
                is_incoming = table.guest and table.guest.steps[link.columns[0]].incoming
                joints.append(Joint(label, link, None) if is_incoming else Joint(label, None, link))
        counts = facts.filter(pl.col("form") != Form.RELATIONSHIP.value)["start_table"].value_counts().rows()
        listed = {label: count / len(sample.frames[label]) for label, count in sorted(counts) if label in sample.frames}
        return cls(joints, listed if joints or has_links(schema, facts) else {})

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*self.listed, *(end for joint in self.joints for end in (joint.start, joint.end))]))

    def cost_of_a_node(self, split: Split, label: str) -> float:
        return self.listed.get(label, 0) + LINKS_OF_A_VALUE * split.cells_with_ancestors(label, 1)

    def load(self, split: Split, beside: sizing.Load) -> sizing.Load:
        schema, sizes = split.reading.schema, split.sizes
        edges = (split.related if joint.to_end == BETWEEN_RESOURCES else sizes[joint.table] for joint in self.joints)
        links = sum(edges) + sum(sizes[label] * self.cost_of_a_node(split, label) for label in self.labels)
        read = {label: sizes[label] for label in (*self.labels, *(joint.table for joint in self.joints))}
        return beside._replace(cells=cells_in(schema, read) + sizing.FACT_CELLS * split.related, links=int(links))


def plan_searches(store: Store, split: Split, sample: Snapshot, beside: sizing.Load) -> Iterator[Search]:
    asked, reach = Linked.of(sample), Reach(store, sample.schema)
    if not (labels := asked.labels):
        return
    load = asked.load(split, beside)
    sizing.check_dividing(load.links, "links")
    nodes = {label: reach.numbers(label) for label in labels}
    counts = [len(nodes[label]) for label in labels]
    firsts = dict(zip(labels, np.cumsum([0, *counts]).tolist(), strict=False))

    def numbered(label: str, numbers: pl.Series) -> Positions:
        found = find(numbers.to_numpy(), nodes[label]["number"].to_numpy())
        return np.where(found < 0, -1, firsts[label] + found)

    def places(chosen: Positions) -> Places:
        by_label = np.split(chosen, np.searchsorted(chosen, np.cumsum(counts)))
        return {
            label: nodes[label]["place"].gather(at - firsts[label]) for label, at in zip(labels, by_label, strict=False)
        }

    edges = [np.zeros((2, 0), np.int64)]
    for joint in asked.joints:
        pairs = _pairs(reach, joint)
        ends = np.stack([numbered(joint.start, pairs["start"]), numbered(joint.end, pairs["end"])])
        edges.append(ends[:, (ends >= 0).all(axis=0)])
    starts, ends = np.concatenate(edges, axis=1)
    del edges
    costs = np.repeat([asked.cost_of_a_node(split, label) for label in labels], counts)
    is_asked = np.repeat(
        [label in (*asked.listed, *(joint.start for joint in asked.joints)) for label in labels], counts
    )
    cells = sizing.cells_of_a_part(load)
    for region in regions(starts, ends, costs, is_asked, cells / max(load.cells, 1) * load.links):
        search = Search.of(Kind.LINKS, cells, places(region.own), places(region.near))
        yield replace(search, joints=asked.joints)


def excerpt_of_search(store: Store, split: Split, search: Search) -> Excerpt:
    """Each link that starts at its own nodes or at those near them, with its end."""
    own, near, joints = places_in(search.own), places_in(search.near), search.joints
    edges = {joint.table for joint in joints if joint.to_start and joint.to_end}
    whole = tuple(label for label in split.whole if split.sizes[label] <= MOST_BRIDGING_ROWS and label not in edges)
    gathering = Gathering(store, replace(split, whole=whole))
    reach, related = gathering.reach, {}
    gathering.add(own)
    gathering.add(near)
    for joint in joints:
        starts = pl.concat([of.get(joint.start, reach.nowhere) for of in (own, near)])
        if joint.to_start:
            gathering.add({joint.table: reach.sources(joint.to_start, starts)})
        elif joint.to_end == BETWEEN_RESOURCES:
            gathering.add({RESOURCE: reach.targets(BETWEEN_RESOURCES, starts)})
            related = {RELATED: starts}
    return gathering.excerpt(own, related)


def _pairs(reach: Reach, joint: Joint) -> pl.DataFrame:
    """The numbers of each `start` and `end`."""
    links = {name: link for name, link in (("start", joint.to_start), ("end", joint.to_end)) if link}
    sides = [reach.pairs(link).rename({"target": name}) for name, link in links.items()]
    return (
        sides[0].join(sides[1], "source")
        if len(sides) == 2
        else sides[0].rename({"source": ({"start", "end"} - {*links}).pop()})
    )
