"""Writing what a run decided. No other step changes a value."""

from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.models import save_models
from graphmend.graph_schema.store.journal.provenance import Run, write_decisions
from graphmend.graph_schema.store.journal.rules import cite_rules
from graphmend.graph_schema.store.journal.tidying import tidy
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.guest.decisions import withheld
from graphmend.imputer.imputing import Imputed
from graphmend.services.jobs.frozen import Frozen
from graphmend.services.jobs.progress import SILENT, Progress


def write_run(
    store: Store,
    frozen: Frozen,
    imputed: Imputed,
    run: Run,
    progress: Progress = SILENT,
    *,
    apply: bool = False,
    link: bool = False,
) -> None:
    """A graph that graphmend did not load gets values only with `apply`, and evidence links only with `link`."""
    with progress.stage("Writing") as advance:
        snapshot, decisions = frozen.snapshot, imputed.decisions
        layout = layout_of(snapshot.schema)
        decisions = layout.only_writable(snapshot, decisions)
        if layout.needs_apply:
            tidy(store, snapshot)
            decisions = decisions if apply else withheld(decisions)
        cite_rules(store, imputed.cited)
        write_decisions(store, snapshot.schema, run, decisions, link=link, on_batch=advance)
        if imputed.models:
            save_models(store, imputed.models)
