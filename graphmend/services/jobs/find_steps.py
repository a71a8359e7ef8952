"""The steps that look for the kinds of fault other than holes, and what their results mean for the holes."""

from dataclasses import replace

from graphmend.graph_schema.model.kinds import Kind
from graphmend.imputer.duplicates.entities import cells_of_copies, sure_entities
from graphmend.services.jobs.progress import Progress
from graphmend.services.jobs.request import IN_STRIPES, Clean, Impute
from graphmend.services.jobs.results import Results
from graphmend.services.jobs.step_graph import FINDING, MINE, SNAPSHOT, Stage, Step, steps_of
from graphmend.services.kinds import FINDERS
from graphmend.services.kinds.errors import suspects_among
from graphmend.services.kinds.finder import Found, Given
from graphmend.services.kinds.links import NOTHING
from graphmend.services.prepared_graph import PreparedGraph


def find(step: Step, request: Clean, results: Results, progress: Progress) -> Found:
    if results[SNAPSHOT].split and Kind(step.stage) not in IN_STRIPES:
        return NOTHING
    with progress.stage(f"Finding {step.stage}"):
        return FINDERS[Kind(step.stage)].find(given_to(step, request, results))


def given_to(step: Step, request: Clean | Impute, results: Results) -> Given:
    needs = steps_of(request.kind, [], request.kinds)[step]
    found = {kind: results[earlier] for kind, earlier in FINDING.items() if earlier in needs}
    if MINE not in needs:
        return Given(results[SNAPSHOT].prepared, [], request.settings.for_imputer(), found)
    is_helped = step.stage is Stage.ERRORS
    prepared = with_entities(request, results) if is_helped else results[SNAPSHOT].prepared
    return Given(prepared, results[MINE].rules, request.settings.for_imputer(), found)


def with_entities(request: Clean | Impute, results: Results) -> PreparedGraph:
    """The graph with its sure duplicates, if the run looks for them."""
    prepared: PreparedGraph = results[SNAPSHOT].prepared
    if Kind.DUPLICATES not in request.kinds:
        return prepared
    entities = sure_entities(prepared.snapshot, results[FINDING[Kind.DUPLICATES]].changes)
    return prepared.with_snapshot(replace(prepared.snapshot, entities=entities)) if entities else prepared


def evidence_for_rules(request: Clean | Impute, results: Results) -> PreparedGraph:
    """The graph with each thing once. Copies agree in everything, and would make any column seem to fix the others."""
    prepared = with_entities(request, results)
    return prepared.without(cells_of_copies(prepared.snapshot))


def evidence_for_holes(request: Clean | Impute, results: Results) -> PreparedGraph:
    errors = results[FINDING[Kind.ERRORS]] if Kind.ERRORS in request.kinds else None
    return without_suspects(with_entities(request, results), errors)


def without_suspects(prepared: PreparedGraph, errors: Found | None) -> PreparedGraph:
    """A run that does not look for errors goes by what earlier runs found."""
    repairs = errors.changes if errors else prepared.changes.filter("is_in_force", kind=Kind.ERRORS.value)
    # Stray spaces leave the value as it is.
    return prepared.without(suspects_among(repairs.filter(repairs["value"].ne_missing(repairs["old"]))))
