"""What a run reads first: all the tables that it needs if they fit in memory, and otherwise a sample."""

import logging
from typing import NamedTuple

from msgspec.structs import replace

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.rules.rule import has_mined
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.changes.duplicates import is_merged
from graphmend.graph_schema.store.journal.rules import read_rules
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.excerpt import Excerpt
from graphmend.graph_schema.store.queries.digests import read_digests
from graphmend.graph_schema.store.queries.reach import Reach
from graphmend.services.jobs import sizing
from graphmend.services.jobs.changed_elements import TooMuchChangedError, find_changed
from graphmend.services.jobs.excerpts import excerpt_of_part
from graphmend.services.jobs.fitting import split_if_too_large
from graphmend.services.jobs.kept_digests import Baseline, Kept, read_kept, stamp_of
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.reading import Reading, read_no_rows, read_prepared, with_shapes
from graphmend.services.jobs.request import Clean, Impute, Mine
from graphmend.services.jobs.scope import Scope
from graphmend.services.jobs.splitting import Split, cells_in, split_graph, width
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.recheck.findings import Revisit

log = logging.getLogger(__name__)
SLOW_CELLS = 1_000_000
"""A server sends so many in some seconds. A run that reads more keeps digests, so that the next need not."""
SAMPLE_CELLS = 600_000
"""The evidence for the holes of changed elements, besides the rows that are borrowed for them."""
MOST_CHANGED = 0.2
"""Of the cells that fit in memory. Their donors and parents need the rest."""


class FirstReading(NamedTuple):
    prepared: PreparedGraph
    split: Split | None
    """Set if that is a sample."""
    baseline: Baseline | None


def read_for_run(
    store: Store,
    request: Clean | Impute | Mine,
    config: Config | None,
    revisit: Revisit | None,
    progress: Progress = SILENT,
) -> FirstReading:
    def reading_of(schema: Schema | None = None) -> Reading:
        return replace(
            Reading.of(store, config, None if isinstance(request, Mine) else request.settings, schema),
            scope=Scope(request.labels, request.properties) if isinstance(request, Impute) else Scope(),
            revisit=revisit if Kind.HOLES in request.kinds else None,
        )

    with progress.stage("Reading the graph"):
        is_later_run = revisit is Revisit.OUTDATED and request.kinds == (Kind.HOLES,)
        if not isinstance(request, Mine) and is_later_run and (kept := read_kept(store)):
            try:
                return _only_changes(store, request, reading_of(kept.schema), kept)
            except (TooMuchChangedError, InputError) as cause:  # the options may name a property that is new
                log.info("Reading all of the graph, since %s", cause)
        reading = reading_of()
        needed, reach = _needed_tables(store, reading), Reach(store, reading.schema)
        settings = request.settings if reading.revisit and not isinstance(request, Mine) else None
        kinds = () if isinstance(request, Mine) else request.kinds
        if split := split_if_too_large(store, reading, needed, settings, kinds):
            excerpt = excerpt_of_part(store, split, 0)
        elif unread := reading.schema.tables.keys() - needed:
            log.info("Not reading %s", ", ".join(sorted(unread)))
            excerpt = Excerpt.without(unread, reach.nowhere)
        else:
            excerpt = None
        is_slow = split or (store.is_shared and layout_of(reading.schema).count_cells(store) > SLOW_CELLS)
        is_kept = is_slow and reading.revisit and reading.scope == Scope() and _goes_by_digests(store, request, reading)
        baseline = Baseline(reading, read_digests(store, reading.schema)) if is_kept and not request.is_dry else None
        # A pattern that a sample lacks cannot be searched, so there is no need to count it in all of a large graph.
        prepared, by_cypher = read_prepared(store, reading, excerpt), not split and isinstance(request, Mine)
        return FirstReading(with_shapes(store, prepared, request.kinds, by_cypher=by_cypher), split, baseline)


def _only_changes(store: Store, request: Clean | Impute, reading: Reading, kept: Kept) -> FirstReading:
    """There is nothing to learn, so the snapshot is empty."""
    schema = reading.schema
    if kept.stamp != stamp_of(store, request, reading) or not _goes_by_digests(store, request, reading):
        raise TooMuchChangedError("the options, the rules, the decisions or the kinds of element are not as they were")
    now = read_digests(store, schema, with_theirs=False)
    sizes = {label: len(found) for label, found in now.items()}
    room = sizing.cells_of_a_part(sizing.load_of(schema, cells_in(schema, sizes), 0, request.settings))
    most = int(MOST_CHANGED * room / max(width(schema, label) for label in sizes))
    changed = find_changed(store, schema, kept.digests, now, most)
    split = split_graph(reading, sizes, min(room // 2, SAMPLE_CELLS))
    only, dependants = (
        {label: at.to_list() for label, at in of.items()} for of in (changed.affected, changed.dependants)
    )
    split = replace(split, cells=room, only=only, dependants=dependants)
    nothing = read_no_rows(store, reading)
    return FirstReading(nothing, split, Baseline.of_changes(store, reading, now, changed.numbers))


def _needed_tables(store: Store, reading: Reading) -> list[str]:
    """The relatives of what is asked about, and what its rules and stored values rest on. Mining needs all."""
    schema, scope = reading.schema, reading.scope
    if scope == Scope() or schema.vocabulary or is_merged(store) or not has_mined(rules := read_rules(store)):
        return list(schema.tables)
    asked = {field.label for field in scope.fields(schema)}
    patterns = [{node.label for node in record.rule.pattern.nodes} for record in rules if record.enabled]
    named = {label for labels in patterns if labels & asked for label in labels}
    donors = store.run(
        "MATCH (i:Imputation) WHERE i.label IN $asked UNWIND i.donor_labels AS donor RETURN DISTINCT donor",
        asked=sorted(asked),
    )
    needed = scope.tables_to_read(schema, named | {label for (label,) in donors})
    return [label for label in schema.tables if label in needed]


def _goes_by_digests(store: Store, request: Clean | Impute | Mine, reading: Reading) -> bool:
    """They do not cover the facts of a graph of triples, nor merged rows. Draws need every row's evidence."""
    return not ((isinstance(request, Clean) and request.draws) or reading.schema.vocabulary or is_merged(store))
