"""What a run on a large graph keeps, so that a later one with `--reuse` can tell what has changed.

That is a digest of each element as the run left it. They count only while nothing else has happened that would make a
run decide otherwise: no review, no undo, no load, no new label or property, and no other rules or options.
"""

import hashlib
import io
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import msgspec
import polars as pl

from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.rules.text import rule_id
from graphmend.graph_schema.spill import batch_rows, spilled, spilled_batches
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.models import read_digest_file, save_digest_file
from graphmend.graph_schema.store.journal.provenance import live_runs
from graphmend.graph_schema.store.journal.rules import read_rules
from graphmend.graph_schema.store.queries.digests import Digests, read_digests
from graphmend.services.jobs.reading import Reading
from graphmend.services.jobs.request import Clean, Impute


class Baseline(NamedTuple):
    """The digests at a run's start."""

    reading: Reading
    digests: Digests
    looked_at: dict[str, list[int]] | None = None
    """The numbers of the elements that had changed, if the run looks only at those."""

    @classmethod
    def of_changes(cls, store: Store, reading: Reading, now: Digests, changed: dict[str, pl.Series]) -> "Baseline":
        """The digests `now` lack `theirs`, which only the changed elements need."""
        numbers = {label: found.to_list() for label, found in changed.items()}
        digests = {
            label: pl.concat([now[label].filter(~pl.col("number").is_in(changed[label].implode())), whole])
            for label, whole in read_digests(store, reading.schema, numbers).items()
        }
        return cls(reading, digests, numbers)


class Kept(NamedTuple):
    schema: Schema
    stamp: str
    digests: Digests


def keep_digests(store: Store, request: Clean | Impute, baseline: Baseline) -> None:
    """An element that someone changed while the run worked keeps its old digest, so the next run looks at it."""
    schema, files = baseline.reading.schema, {}
    for label, now in read_digests(store, schema, baseline.looked_at).items():
        kept = spilled_batches(_as_left(*pair) for pair in _in_ranges(baseline.digests[label], now))
        kept.write_parquet(file := io.BytesIO())
        files[label] = file.getvalue()
    save_digest_file(store, msgspec.msgpack.encode((schema, stamp_of(store, request, baseline.reading), files)))


def _as_left(before: pl.DataFrame, now: pl.DataFrame) -> pl.DataFrame:
    unchanged = now.join(before.select("number", "theirs"), on=["number", "theirs"], how="semi")
    return pl.concat([before.join(unchanged, on="number", how="anti"), unchanged]).drop("theirs").sort("number")


def _in_ranges(before: pl.DataFrame, now: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Of the elements' numbers, since a join takes many times the memory of its tables."""
    starts = before["number"].sort().gather_every(step := batch_rows(before.width), step).to_list()
    for start, end in pairwise([-(2**62), *starts, 2**62]):
        is_inside = pl.col("number").is_between(start, end, closed="left")
        yield before.filter(is_inside), now.filter(is_inside)


def read_kept(store: Store) -> Kept | None:
    if not (store.has_label("GraphmendModel") and (content := read_digest_file(store))):
        return None
    schema, stamp, files = msgspec.msgpack.decode(content, type=tuple[Schema, str, dict[str, bytes]])
    return Kept(schema, stamp, {label: spilled(pl.read_parquet(file)) for label, file in files.items()})


def stamp_of(store: Store, request: Clean | Impute, reading: Reading) -> str:
    """Of all that a run's decisions depend on besides the elements."""
    counts = "MATCH (n:{}) RETURN n.status, count(*), max(n.reviewed)"
    facts = [
        (pl.__version__, reading.schema, reading.config, reading.scope, request.settings.for_imputer()),
        (request.apply, Kind.HOLES in request.settings.fix, live_runs(store)),
        sorted(rule_id(record.rule) for record in read_rules(store) if record.enabled),
        *(sorted(store.run(counts.format(label))) for label in ("Imputation", "GraphmendChange")),
        *(
            sorted(store.run(f"CALL db.{names}()"))
            for names in ("labels", "relationshipTypes", "propertyKeys")
            if store.is_shared
        ),
    ]
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()
