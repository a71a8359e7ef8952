"""The end of a run."""

from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.provenance import Run, read_decisions
from graphmend.graph_schema.store.journal.rules import save_rules
from graphmend.imputer.imputing import Imputed
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.request import Clean, Impute
from graphmend.services.jobs.writing import rehearse_run, write_run
from graphmend.services.outcome import SHOWN, Outcome
from graphmend.services.prepared_graph import PreparedGraph


def finish_run(
    store: Store,
    request: Clean | Impute,
    run: Run,
    prepared: PreparedGraph,
    rules: list[RuleRecord],
    imputed: Imputed,
    is_mined_now: bool,
    progress: Progress = SILENT,
) -> Outcome:
    """Store what a run found, which can be repeated. A dry run tells what it would apply, and stores nothing."""
    snapshot, settings = prepared.snapshot, request.settings.for_imputer()
    if isinstance(request, Impute) and request.dry_run:
        decisions, notes = rehearse_run(store, prepared, imputed, run, rules)
    else:
        if is_mined_now:
            save_rules(store, rules)
        link = isinstance(request, Impute) and request.link
        only_suggest = not request.settings.fixes_holes
        notes = write_run(
            store, prepared, imputed, run, progress, apply=request.apply, link=link, only_suggest=only_suggest
        )
        decisions = read_decisions(store, snapshot.schema, SHOWN, run=run.id)
        store.release_memory(snapshot.cells)
    return Outcome(
        run, settings, prepared, rules, decisions, imputed.measures, imputed.verdicts, [*prepared.notes, *notes]
    )
