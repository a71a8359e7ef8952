"""The imputing stage in parts that hand over through a folder, so that several workers can share it.

Run `propose` for each of `engine_tasks`, then `choose` for each of their labels, then `decide`. The result is that of
`stages.impute`. Each part can be repeated.
"""

from pathlib import Path

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import Context, in_parallel
from graphmend.imputer.engines import Proposed
from graphmend.imputer.imputing import Imputed, Imputing
from graphmend.imputer.scoring.beliefs import Beliefs
from graphmend.imputer.settings import Engine


def engine_tasks(context: Context) -> list[tuple[Engine, str]]:
    return Imputing(context).tasks()


def propose(context: Context, engine: Engine, label: str, folder: Path) -> None:
    for field, proposals in Imputing(context).propose(engine, label):
        proposals.save(_place(context, field, folder) / engine)


def choose(context: Context, label: str, folder: Path) -> None:
    imputing = Imputing(context)

    def chosen(field: Field) -> None:
        place = _place(context, field, folder)
        place.mkdir(parents=True, exist_ok=True)
        imputing.choose(field, [Proposed.open(place / engine) for engine in imputing.engines_for(field)]).save(place)

    list(in_parallel(chosen, imputing.fields_of(label)))


def decide(context: Context, folder: Path) -> Imputed:
    imputing = Imputing(context)
    return imputing.decide({field: Beliefs.open(_place(context, field, folder)) for field in imputing.fields})


def _place(context: Context, field: Field, folder: Path) -> Path:
    return folder / f"property{context.schema.fields.index(field)}"
