"""The steps that fill the holes of one label. They need no store, and can run in any process."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import in_parallel
from graphmend.imputer.engines import Proposed
from graphmend.imputer.imputing import Assessment, Imputed, Imputing
from graphmend.imputer.scoring.beliefs import Beliefs
from graphmend.imputer.scoring.model import HOLES_AT_ONCE
from graphmend.imputer.settings import Engine, threads
from graphmend.services.jobs.step_graph import Plan, Planned, Stage, Step, steps_by_label

log = logging.getLogger(__name__)
ByEngine = dict[Engine, Proposed]
ByField = dict[Field, Proposed]


def plan_of(imputing: Imputing) -> Plan:
    """While a network trains, the rules propose ahead for the properties that wait for it.

    Their votes must be kept until then, so each thread does that for at most one property with very many holes.
    """
    list(in_parallel(imputing.assess, imputing.holed_fields))  # unless steps of their own have
    plan, large = [], 0
    for field in imputing.fields:
        engines = imputing.engines_for(field)
        networks = [engine for engine in engines if engine is not Engine.RULES]
        is_large = bool(networks) and len(imputing.context.holes(field)) > HOLES_AT_ONCE
        large += is_large
        is_ahead = networks and not (is_large and large > threads())
        plan.append(Planned(field.label, field.name, tuple(engines if is_ahead else networks)))
    log.info("%d properties have holes to fill", len(plan))
    return plan


def _field_of(step: Step) -> Field:
    return Field(step.label, step.property_name)


def take_proposals(step: Step, needs: list[Step], result_of: Callable[[Step], Any]) -> ByEngine:
    """Take a step's input out of the results that it needs, so that the memory is freed with it."""
    return {need.engine: result_of(need).pop(_field_of(step)) for need in needs if need.engine}


def fields_for(step: Step, imputing: Imputing) -> list[Field]:
    """Those whose assessments a step goes by."""
    if step.stage is Stage.ASSESS:
        return []
    if step.property_name:
        return [_field_of(step)]
    return [field for field in imputing.holed_fields if field.label == step.label or not step.stage.is_by_label]


def perform_label_step(
    imputing: Imputing, step: Step, proposed: ByEngine, assessments: Mapping[Field, Assessment] | None = None
) -> Assessment | ByField | Beliefs:
    """A process that did not make the `assessments` is given them."""
    imputing.adopt(assessments or {})
    field = _field_of(step)
    if step.stage is Stage.ASSESS:
        return imputing.assess(field)
    if step.stage is Stage.CHOOSE:
        engines = imputing.engines_for(field)
        return imputing.choose(field, [proposed[e] if e in proposed else imputing.by_rules(field) for e in engines])
    if step.engine and step.trains_network:
        return dict(imputing.propose(step.engine, step.label))
    return {field: imputing.by_rules(field)}


def decide_all(imputing: Imputing, plan: Plan, results: Mapping[Step, Any]) -> Imputed:
    choosing = {_field_of(step): step for step in steps_by_label(plan) if step.stage is Stage.CHOOSE}
    return imputing.decide({field: results[choosing[field]] for field in imputing.fields})


def fill_in_one_step(imputing: Imputing) -> Imputed:
    """For a part of a graph, whose models are fitted already."""
    plan, results = plan_of(imputing), dict[Step, Any]()
    graph = steps_by_label(plan)

    def perform(step: Step) -> Any:
        return perform_label_step(imputing, step, take_proposals(step, graph[step], results.__getitem__))

    results |= {step: perform(step) for step in graph if step.trains_network}
    for stage in (Stage.PROPOSE, Stage.CHOOSE):
        steps = [step for step in graph if step.stage is stage and not step.trains_network]
        results |= zip(steps, list(in_parallel(perform, steps)), strict=True)
    return decide_all(imputing, plan, results)
