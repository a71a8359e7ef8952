"""The elements that a later run must look at: those that have changed, and those whose values rest on them."""

from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.schema import Link, Schema
from graphmend.graph_schema.rules.rule import Total, references
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.rules import read_rules
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.guest.dependants import are_in_a_table, dependants_of, keys_at
from graphmend.graph_schema.store.layouts.interface import Places, without
from graphmend.graph_schema.store.queries.digests import Digests
from graphmend.graph_schema.store.queries.reach import Reach
from graphmend.rule_miner.matching.plan import plan
from graphmend.services.jobs.splitting import ANCESTORS


class TooMuchChangedError(Exception):
    """The run then reads everything."""


class Changed(NamedTuple):
    numbers: dict[str, pl.Series]
    """Of the elements that are new or differ."""
    affected: Places
    """Those, and all whose values may rest on them."""
    dependants: Places
    """The affected that only have one of the others as a donor."""


def find_changed(store: Store, schema: Schema, kept: Digests, now: Digests, most: int) -> Changed:
    """At `most` so many elements may be affected."""
    reach, same, is_guest = Reach(store, schema), ["number", "digest"], not layout_of(schema).has_files
    numbers = {label: found.join(kept[label], on=same, how="anti")["number"] for label, found in now.items()}
    former = {label: kept[label].join(found, on=same, how="anti") for label, found in now.items()}
    if sum(map(len, numbers.values())) + sum(map(len, former.values())) > 2 * most:
        raise TooMuchChangedError("much of the graph has changed")
    if not is_guest and any(map(len, former.values())):
        raise TooMuchChangedError("rows that graphmend loaded were changed in the graph")
    affected = {label: reach.numbered(label, found) for label, found in numbers.items()}
    new = {label: reach.numbered(label, without(found, former[label]["number"])) for label, found in numbers.items()}
    if is_guest and not are_in_a_table(store, schema, affected):
        raise TooMuchChangedError("a node has a new combination of labels")

    def add(found: Places | None) -> None:
        for label, places in (found or {}).items():
            affected[label] = pl.concat([affected[label], places]).unique().sort()
        if found is None or sum(map(len, affected.values())) > most:
            raise TooMuchChangedError("much of the graph rests on what has changed")

    for link in _summed_links(store, schema):
        if len(former[link.source]):  # it may have left a total, and nothing tells which
            raise TooMuchChangedError(f"a rule adds up {link.source}, of which some have changed")
        add({link.target: reach.targets(link, affected[link.source])})
    for link in [*schema.links] * ANCESTORS:
        children = reach.sources(link, affected[link.target], most)
        add(None if children is None else {link.source: children})
    without_dependants = dict(affected)
    if is_guest:
        older = {label: without(places, new[label]) for label, places in affected.items()}
        gone = (found.select(label=pl.lit(label), key="key") for label, found in former.items())
        if len(donors := pl.concat([keys_at(store, schema, older), *gone])):
            add(dependants_of(store, schema, donors, most))
    dependants = {label: without(at, without_dependants[label]) for label, at in affected.items()}
    return Changed(numbers, affected, dependants)


def _summed_links(store: Store, schema: Schema) -> list[Link]:
    """Those that lead from the terms of a rule's total to the total, in that order."""
    dependencies = (part for record in read_rules(store) if record.enabled for part in record.rule.dependencies)
    plans = (plan(schema, part) for part in dependencies if isinstance(part.then.right, Total))
    return [link for fitted in plans for link in fitted.read(next(references(fitted.then.left))).path]
