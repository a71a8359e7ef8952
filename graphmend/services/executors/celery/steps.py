"""What each step does, by calling the stages that a direct run calls. Every step can be repeated."""

from dataclasses import replace
from pathlib import Path

import msgspec

from graphmend.graph_schema.model.config import Config, read_config
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.rules.rule import has_mined
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.journal.provenance import Run
from graphmend.graph_schema.store.journal.rules import save_rules
from graphmend.imputer.context import Context
from graphmend.imputer.decisions.decide import fillable_fields
from graphmend.imputer.settings import Engine, Settings
from graphmend.loaders.dataset import read_dataset
from graphmend.loaders.locations import local_paths
from graphmend.rule_miner.search.context import MiningOptions
from graphmend.services.executors.celery import split
from graphmend.services.executors.celery.handover import Handover
from graphmend.services.executors.celery.jobs import Job
from graphmend.services.executors.celery.orders import Clean, Filling, Impute, Load, Mine
from graphmend.services.executors.celery.workflow import NO_ENGINE, Plan, Stage, Step
from graphmend.services.jobs import exporting, filling, pipeline, stages
from graphmend.services.jobs.loading import load_dataset
from graphmend.services.jobs.options import CleanRequest, ColumnOptions, find_config
from graphmend.services.jobs.output import OutputFolder
from graphmend.services.jobs.progress import Progress
from graphmend.services.jobs.scope import Scope


def perform(job: Job, step: Step, progress: Progress) -> str | None:
    """The last step of a job gives its summary."""
    order, data = job.request.order, Handover(job.folder / "data")
    assert order is not None
    if isinstance(order, Load):
        return _load(order, progress)
    if step.stage is Stage.SNAPSHOT:
        _snapshot(order, job.location, data, progress)
    elif step.stage is Stage.WRITE:
        return _write(order, job.location, data, progress)
    elif isinstance(order, Mine):
        options = MiningOptions(order.min_share, order.max_premises, order.budget, order.max_rules)
        data.save_mined(stages.mine(data.frozen(), data.stored_rules(), options, progress).rules)
    else:
        _compute(job, step, order, data, progress)
    return None


def _load(order: Load, progress: Progress) -> str:
    config = _reading_config(order)
    dataset = read_dataset(order.sources, config)
    with open_store(order.store, create=True) as store:
        result = load_dataset(store, dataset, config, replace=order.replace, progress=progress)
    return " ".join(
        [f"The store holds {sum(map(len, dataset.graph.frames.values())):,} rows.", *dataset.notes, *result.notes]
    )


def _snapshot(order: Clean | Mine | Impute, location: str, data: Handover, progress: Progress) -> None:
    settings = Filling() if isinstance(order, Mine) else order.settings
    run = Run.start(_settings(settings).as_json())
    if isinstance(order, Clean):
        config, columns = _reading_config(order), _columns(settings)
        request = CleanRequest(
            order.sources,
            Path(order.out),
            order.store,
            config,
            columns,
            _settings(settings),
            order.replace,
            settings.reuse,
        )
        with OutputFolder(request.out, location, local_paths(order.sources)) as output:
            dataset = read_dataset(order.sources, config)
            with output.open_store() as store, store.replacing_at_once():
                loaded = pipeline.load_for_clean(store, request, dataset, progress)
                data.save_start(pipeline.prepare_clean(store, request, loaded, progress), run, loaded.notes)
        return
    scope = Scope(order.labels, order.properties) if isinstance(order, Impute) else Scope()
    wanted = filling.ImputeRequest(
        read_config(Path(order.config)) if order.config else None,
        _columns(settings),
        _settings(settings),
        scope=scope,
        reuse=settings.reuse,
    )
    with open_store(location) as store:
        data.save_start(filling.prepare(store, wanted, progress), run, [])


def _compute(job: Job, step: Step, order: Clean | Impute, data: Handover, progress: Progress) -> None:
    frozen, parts = data.frozen(), data.folder / "parts"

    def context() -> Context:
        return frozen.context(data.rules(), _settings(order.settings), data.models())

    if step.stage is Stage.MINE:
        stored = data.stored_rules()
        if not order.settings.reuse and (isinstance(order, Clean) or not has_mined(stored)):
            data.save_mined(stages.mine(frozen, stored, progress=progress).rules)
        job.set_plan(_plan(context()))
    elif step.stage is Stage.PROPOSE:
        engine, label = job.plan[step.part]
        split.propose(context(), Engine(engine), label, parts)
    elif step.stage is Stage.CHOOSE:
        split.choose(context(), job.plan[step.part][1], parts)
    else:
        data.save_imputed(split.decide(context(), parts))


def _plan(context: Context) -> Plan:
    plan = [(engine.value, label) for engine, label in split.engine_tasks(context)]
    planned = {label for _, label in plan}
    labels = dict.fromkeys(field.label for field in fillable_fields(context))
    return plan + [(NO_ENGINE, label) for label in labels if label not in planned]


def _write(order: Clean | Mine | Impute, location: str, data: Handover, progress: Progress) -> str:
    rules, (run, notes) = data.rules(), data.run()
    with open_store(location) as store:
        if isinstance(order, Mine):
            save_rules(store, rules)
            return f"Stored {len(rules):,} rules."
        request = filling.ImputeRequest(settings=_settings(order.settings))
        if isinstance(order, Impute):
            request = msgspec.structs.replace(request, apply=order.apply, link=order.link, dry_run=order.dry_run)
        outcome = filling.finish(store, request, run, data.frozen(), rules, data.imputed(), data.is_mined, progress)
        if isinstance(order, Clean):
            with OutputFolder(Path(order.out), location) as output:
                output.write(
                    exporting.cleaned_files(
                        store, replace(outcome, notes=notes + outcome.notes), exporting.stored_sources(store)
                    )
                )
    statuses = outcome.decisions["status"]
    counts = ", ".join(f"{(statuses == s).sum():,} {s}" for s in (Status.APPLIED, Status.SUGGESTED, Status.SKIPPED))
    return f"{'Dry run' if request.dry_run else f'Run {run.id}'}: of {len(statuses):,} holes, {counts}."


def _reading_config(order: Clean | Load) -> Config:
    given = {"encoding": order.encoding, "date_order": order.date_order, "decimal": order.decimal}
    config = find_config(Path(order.config) if order.config else None, order.sources)
    return msgspec.structs.replace(config, **{name: value for name, value in given.items() if value})


def _settings(wanted: Filling) -> Settings:
    return msgspec.convert(msgspec.structs.asdict(wanted), Settings)


def _columns(wanted: Filling) -> ColumnOptions:
    return ColumnOptions(wanted.tolerance, wanted.fill, wanted.leave, wanted.blank_is, wanted.leave_if)
