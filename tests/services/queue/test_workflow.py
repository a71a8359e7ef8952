"""The Celery workflow that is made from a graph of steps."""

from celery import Celery, chord
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.settings import Engine
from graphmend.services.executors.celery.record import Attempts, Record
from graphmend.services.executors.celery.workflow import ADVANCE, workflow
from graphmend.services.jobs.step_graph import HOLES, PLAN, Planned, Stage, Step, steps_of

APP = Celery(set_as_current=False)


def chains_of(record, threads=(1,)):
    """The tasks that run side by side before the next `advance`, each with those that are chained to it."""
    made = workflow(APP, "job", record, list(threads))
    if isinstance(made, chord):
        assert made.body.task == ADVANCE
        return [list(getattr(part, "tasks", [part])) for part in made.tasks]
    assert made.tasks[-1].task == ADVANCE
    return [made.tasks[:-1]]


def rounds_of(kinds, plan, threads=(1,)):
    record, rounds = Record(shares_store=False), []
    record.grow(steps_of("clean", [], kinds))
    while record.due:
        chains = chains_of(record, threads)
        rounds.append([[described(task, record) for task in chain] for chain in chains])
        record.done |= {name for chain in chains for task in chain for name in task.args[1:]}
        if HOLES.stage in record.done:
            holed = [Field(label, name) for label, name, _ in plan]
            record.grow(steps_of("clean", plan if PLAN.stage in record.done else [], kinds, holed))
    return rounds


def described(task, record):
    properties = "".join(record.steps[name].property_name for name in task.args[1:])
    return f"{task.task.rpartition('.')[2]} {properties}".strip() + f"@{task.options['queue'].partition('.')[2]}"


def test_each_engine_has_its_queue_and_the_properties_of_one_label_go_side_by_side():
    engines = {"x": (Engine.RULES, Engine.GIG), "y": (Engine.RULES, Engine.GIG, Engine.DINI), "z": ()}
    rounds = rounds_of(list(Kind), [Planned("a", *planned) for planned in engines.items()])
    assert rounds == [
        [["snapshot@store", "duplicates@miner", "mine@miner"]],
        [["errors@miner", "holes@miner"], ["links@miner"]],
        [["assess x@miner"], ["assess y@miner"], ["assess z@miner"]],
        [["plan@miner"]],
        [["propose@gig"], ["propose@dini"], ["choose z@miner"], ["propose x@miner"], ["propose y@miner"]],
        [["choose x@miner"], ["choose y@miner"]],
        [["decide@miner", "write@store"]],
    ]


def test_workers_with_several_threads_each_get_several_properties_in_a_task():
    rounds = rounds_of([Kind.HOLES], [Planned("a", name, ()) for name in "uvwxyz"], threads=(4, 4))
    assert rounds[3] == [["choose uwy@miner"], ["choose vxz@miner"]]


def test_steps_take_turns_at_the_embedded_store_only():
    for shares_store, due in ((False, ["mine"]), (True, ["write", "mine"])):
        record = Record(shares_store, attempts={"snapshot": Attempts(task="running")})
        record.grow({Step(stage): [] for stage in (Stage.SNAPSHOT, Stage.WRITE, Stage.MINE)})
        assert record.due == due


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.sets(st.integers(0, 11), max_size=3), min_size=1, max_size=12), st.lists(st.integers(1, 4)))
def test_any_graph_runs_each_step_once_and_after_those_that_it_needs(earlier, threads):
    steps, record = [Step(Stage.CHOOSE, str(number)) for number in range(len(earlier))], Record(shares_store=True)
    record.grow({step: [steps[need] for need in earlier[n] if need < n] for n, step in enumerate(steps)})
    sent = []
    while record.due:
        for chain in chains_of(record, threads):
            done = set(record.done)
            for task in chain:
                assert all(done.issuperset(record.needs[name]) for name in task.args[1:])
                done.update(task.args[1:])
                sent += task.args[1:]
        record.done = set(sent)
    assert sorted(sent) == sorted(record.steps)
