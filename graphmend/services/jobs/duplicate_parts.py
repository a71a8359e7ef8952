"""Choosing the parts of a large graph in which duplicates are looked for, and what each of them reads."""

import logging
from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from graphmend.graph_schema.capacity import give_back
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Link, Schema
from graphmend.graph_schema.model.snapshot import look_up
from graphmend.graph_schema.model.vocabulary import RELATED, RESOURCE
from graphmend.graph_schema.spill import spilled
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.snapshots import read_with_journal
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.excerpt import Excerpt
from graphmend.graph_schema.store.queries.reach import Reach, Stripe
from graphmend.imputer.duplicates.candidates import Pairs
from graphmend.imputer.duplicates.pools import Pool, names_things, narrowed, pool_of
from graphmend.imputer.duplicates.signatures import Signer, alike_pairs, parts_of
from graphmend.imputer.duplicates.sources import pools_across
from graphmend.imputer.settings import Settings
from graphmend.services.jobs import sizing
from graphmend.services.jobs.excerpts import Gathering
from graphmend.services.jobs.searches import Search, places_in
from graphmend.services.jobs.splitting import Split, width
from graphmend.services.prepared_graph import PreparedGraph

log = logging.getLogger(__name__)
MOST_EVIDENCE = 2
"""Cells of a record's neighbours for each of its own. Where they are more, a part goes without."""


class _Stripe(NamedTuple):
    label: str
    records: pl.DataFrame
    """The `label`, `place` and `address` of each."""
    values: pl.DataFrame


def label_sets(sample: PreparedGraph) -> list[list[Pool]]:
    """The labels whose records are compared with each other, as far as the sample shows them."""
    context = sample.context([], Settings())
    pools = [pool_of(context, label) for label in context.schema.node_labels if context.graph.size(label)]
    sets = {pool.labels[0]: [pool] for pool in pools if pool.traits}
    for one, other in (across.labels for across in pools_across(context, pools)):
        if sets[one] is not sets[other]:
            joined = sets[one] + sets[other]
            sets |= {pool.labels[0]: joined for pool in joined}
    return [pools for label, pools in sets.items() if pools[0].labels == (label,)]


def compared_cells(pools: list[Pool], sizes: dict[str, int]) -> int:
    """Those that are compared by their words, which takes far more memory than to hold them."""
    named = (pool for pool in pools if any(map(names_things, pool.traits)))
    return sum(sizes[pool.labels[0]] * len(narrowed(pool)) for pool in named)


def plan_searches(store: Store, split: Split, sample: PreparedGraph, beside: sizing.Load) -> Iterator[Search]:
    """Labels that fit are searched whole, and as many of them at once as do."""
    reach, together = Reach(store, split.reading.schema), list[Pool]()

    def load_of(pools: list[Pool]) -> sizing.Load:
        cells = sum(_cells_with_evidence(split, pool.labels[0]) for pool in pools)
        return beside._replace(cells=cells, compared=compared_cells(pools, split.sizes))

    def whole(pools: list[Pool]) -> Search:
        own = {pool.labels[0]: reach.stripe(pool.labels[0], Stripe(1, 0, 1)) for pool in pools}
        return Search.of(Kind.DUPLICATES, sizing.cells_of_a_part(load_of(pools)), own, {})

    for pools in label_sets(sample):
        if not load_of(pools).fits:
            yield from _divided(store, split, Signer(pools, split.sizes), load_of(pools))
        elif load_of(together + pools).fits:
            together += pools
        else:
            yield whole(together)
            together = pools
    yield from [whole(together)] if together else []


def excerpt_of_search(store: Store, split: Split, search: Search) -> Excerpt:
    """With the records' parents and neighbours, but those of a label that is searched, which would be compared too."""
    own, schema = places_in(search.own), split.reading.schema
    gathering = Gathering(store, replace(split, whole=(), cells=search.cells), steps=1)
    gathering.add(own, closing=True)
    for link in (link for label in own for link in _to_neighbours(schema, label) if link.source not in own):
        gathering.add_families(link, own[link.target])
    related = {RELATED: own[RESOURCE]} if schema.vocabulary and RESOURCE in own else {}
    return gathering.excerpt(own, related)


def _to_neighbours(schema: Schema, label: str) -> list[Link]:
    """From the tables whose rows tie the label's records to others."""
    return [link for link in schema.links if link.target == label and len(schema.links_from(link.source)) > 1]


def _cells_with_evidence(split: Split, label: str) -> int:
    schema = split.reading.schema
    own, ties = split.sizes[label] * width(schema, label), {link.source for link in _to_neighbours(schema, label)}
    parents = {link.target for table in (label, *ties) for link in schema.links_from(table)}
    evidence = sum(split.sizes[other] * width(schema, other) for other in (ties | parents) - {label})
    return own + min(evidence, MOST_EVIDENCE * own) + sizing.FACT_CELLS * split.related * (label == RESOURCE)


def _divided(store: Store, split: Split, signer: Signer, load: sizing.Load) -> Iterator[Search]:
    """If no record is like another, there is nothing to search."""
    sizing.check_dividing(signer.records, "records")
    cells = sizing.cells_of_a_part(load)
    count = ceil(load.cells / cells)
    stripes = [stripe for label in signer.forms for stripe in _stripes(store, replace(split, stripes=count), label)]
    for stripe in stripes:
        signer.count(stripe.label, stripe.values)
    signatures = np.concatenate([signer.sign(stripe.label, stripe.values) for stripe in stripes])
    records = pl.concat(stripe.records for stripe in stripes)
    del stripes
    give_back()
    alike, tied = alike_pairs(signatures), _tied(store, split.reading.schema, records)
    log.info("%s: %d records are like an earlier one", " and ".join(signer.forms), len(alike.first))
    if len(alike.first) or len(tied.first):
        parts = parts_of(len(records), alike, tied, count)
        for members in (records.filter(parts == part) for part in np.unique(parts)):
            own = {label: members.filter(label=label)["place"].sort() for label in signer.forms}
            yield Search.of(Kind.DUPLICATES, cells, own, {})


def _stripes(store: Store, split: Split, label: str) -> Iterator[_Stripe]:
    schema, reach = split.reading.schema, Reach(store, split.reading.schema)
    for stripe in (split.stripe(label, number) for number in range(split.stripes)):
        excerpt = Excerpt.without(schema.tables, reach.nowhere)
        excerpt.read[label] = reach.stripe(label, stripe)
        read = read_with_journal(store, schema, excerpt=excerpt)
        snapshot, places = read.snapshot, read.places[label]
        addresses = places if layout_of(schema).has_files else snapshot.keys(label, np.arange(len(places)))
        records = pl.DataFrame({"place": places, "address": addresses}).with_columns(label=pl.lit(label))
        yield _Stripe(label, spilled(records), spilled(snapshot.frames[label]))
        store.release_memory(snapshot.cells)
        give_back()


def _tied(store: Store, schema: Schema, records: pl.DataFrame) -> Pairs:
    """The groups of earlier runs and the pairs that people have judged, of which a part must see all or nothing."""
    stored, address = read_changes(store, kind=Kind.DUPLICATES), layout_of(schema).address
    named = records.select("label", "address")
    pairs = Pairs(*(look_up(stored.select(f"{end}label", f"{end}{address}"), named) for end in ("", "other_")))
    return pairs.take((pairs.first >= 0) & (pairs.second >= 0))
