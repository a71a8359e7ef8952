"""The `impute` job: filling the holes of a graph that is already in a store."""

from msgspec import Struct

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.rules.rule import RuleRecord, has_mined
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.models import read_models
from graphmend.graph_schema.store.journal.provenance import Run, read_decisions
from graphmend.graph_schema.store.journal.rules import read_rules, save_rules
from graphmend.imputer.imputing import Imputed
from graphmend.imputer.settings import Settings
from graphmend.services.jobs import sizing, stages
from graphmend.services.jobs.frozen import Frozen
from graphmend.services.jobs.options import ColumnOptions
from graphmend.services.jobs.outcome import SHOWN, Outcome, Prepared
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.reading import freeze
from graphmend.services.jobs.recheck.findings import Revisit
from graphmend.services.jobs.scope import Scope
from graphmend.services.jobs.writing import rehearse_run, write_run


class ImputeRequest(Struct, frozen=True):
    config: Config | None = None
    """Without one, that with which the graph was loaded applies."""
    columns: ColumnOptions = ColumnOptions()
    settings: Settings = Settings()
    scope: Scope = Scope()
    apply: bool = False
    """Write into a graph that graphmend did not load. Without it, such a graph only gets suggestions."""
    link: bool = False
    """Give that graph's nodes relationships to their imputations."""
    dry_run: bool = False
    reuse: bool = False
    """Fill only the holes that are new since the last run, with the stored rules and models."""


def impute(store: Store, request: ImputeRequest, progress: Progress = SILENT) -> Outcome:
    """Use the stored rules. If there are none, mine them first."""
    run = Run.start(request.settings.as_json())
    frozen, rules, models = prepare(store, request, progress)
    if is_mined_now := not (request.reuse or has_mined(rules)):
        rules = stages.mine(frozen, rules, progress=progress).rules
    imputed = stages.impute(frozen, rules, request.settings, progress, models)
    return finish(store, request, run, frozen, rules, imputed, is_mined_now, progress)


def prepare(store: Store, request: ImputeRequest, progress: Progress = SILENT) -> Prepared:
    revisit = Revisit.OUTDATED if request.reuse else Revisit.UNFILLED
    frozen = freeze(store, request.config, progress, request.columns, request.scope, revisit=revisit)
    sizing.check_filling(frozen.snapshot, request.settings)
    return Prepared(frozen, read_rules(store), read_models(store) if request.reuse else None)


def finish(
    store: Store,
    request: ImputeRequest,
    run: Run,
    frozen: Frozen,
    rules: list[RuleRecord],
    imputed: Imputed,
    is_mined_now: bool,
    progress: Progress = SILENT,
) -> Outcome:
    """Store what a run found, which can be repeated. A dry run tells what it would apply, and stores nothing."""
    snapshot = frozen.snapshot
    if request.dry_run:
        decisions, notes = rehearse_run(store, frozen, imputed, run, rules)
    else:
        if is_mined_now:
            save_rules(store, rules)
        notes = write_run(store, frozen, imputed, run, progress, apply=request.apply, link=request.link)
        decisions = read_decisions(store, snapshot.schema, SHOWN, run=run.id)
        store.release_memory(snapshot.cells)
    return Outcome(
        run, request.settings, frozen, rules, decisions, imputed.measures, imputed.verdicts, [*frozen.notes, *notes]
    )
