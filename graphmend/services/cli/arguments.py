"""The options that several commands share."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.passwords import holds_password
from graphmend.imputer.settings import Body, Effort, Engine

if TYPE_CHECKING:
    from graphmend.graph_schema.model.config import Config
    from graphmend.services.jobs.options import ColumnOptions


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


MechanismName = Literal["mcar", "mar", "mnar", "streams", "patches"]
"""`Mechanism` itself comes with polars, which `--help` must not wait for."""


def _folder(out: Path) -> Path:
    if holds_password(str(out)):  # a folder would be made with that name
        raise InputError("--out takes a folder, and no database. For Neo4j, use --store.")
    return out


_STORE = typer.Option(
    "--store", envvar="GRAPHMEND_STORE", help="The DIR/graph that `clean` wrote, another file, or a Neo4j URI."
)
Store = Annotated[str, _STORE]
OptionalStore = Annotated[str | None, _STORE]
Sources = Annotated[list[str], typer.Argument(metavar="SOURCE", help="Files, folders of them, or SQL URLs.")]
Out = Annotated[
    Path, typer.Option("--out", metavar="DIR", callback=_folder, help="A new folder, or one that graphmend wrote.")
]
RowFormat = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
Replace = Annotated[bool, typer.Option("--replace", help="Drop other data that the store holds.")]

ConfigFile = Annotated[Path | None, typer.Option("--config", help="A graphmend.toml that overrides what is inferred.")]
Encoding = Annotated[str | None, typer.Option("--encoding", help="The text encoding of the files.")]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, typer.Option("--date-order", help="How to read 03/04/2024.")]
Decimal = Annotated[Literal[".", ","] | None, typer.Option("--decimal", help="The decimal mark, as in 1,234.")]

MinConfidence = Annotated[float, typer.Option(min=0, max=1, help="Apply the values that are at least this sure.")]
Seed = Annotated[int, typer.Option(min=0, help="Picks the hidden cells.")]
EngineChoice = Annotated[Engine, typer.Option("--engine", help="Which engines propose values.")]
EffortChoice = Annotated[Effort, typer.Option("--effort", help="Trades time for accuracy. fast trains no network.")]
Without = Annotated[list[Engine] | None, typer.Option("--without", help="An engine that auto leaves out.")]
TextEncoder = Annotated[
    str | None,
    typer.Option("--text-encoder", metavar="NAME", help="A pretrained encoder for GIG: a hub name or a folder."),
]
Surrogate = Annotated[Body, typer.Option("--surrogate", help="The kind of network that DINI trains.")]
Outputs = Annotated[
    list[str] | None, typer.Option("--output-column", metavar="COLUMN", help="What DINI's surrogate is to predict.")
]
Reuse = Annotated[bool, typer.Option("--reuse", help="Fill new holes with the stored rules and models; fit nothing.")]
Tolerance = Annotated[
    list[str] | None,
    typer.Option("--tolerance", metavar="COLUMN=AMOUNT", help="How close a number must be to be right."),
]
Fill = Annotated[list[str] | None, typer.Option("--fill", metavar="COLUMN", help="All its blanks have a true value.")]
Leave = Annotated[list[str] | None, typer.Option("--leave", metavar="COLUMN", help="Its blanks are meant; fill none.")]
BlankIs = Annotated[
    list[str] | None, typer.Option("--blank-is", metavar="COLUMN=VALUE", help="Its blanks stand for this; write it.")
]
LeaveIf = Annotated[
    list[str] | None,
    typer.Option("--leave-if", metavar="COLUMN:OTHER=VALUE", help="Its blanks are meant there, and missing elsewhere."),
]

MinShare = Annotated[float, typer.Option(min=0.5, max=1, help="In this share of its matches a rule must hold.")]
MaxPremises = Annotated[int, typer.Option(min=1, help="The most constraints after IF.")]
Budget = Annotated[float, typer.Option(min=0.01, help="A multiple of the usual search effort.")]
MaxRules = Annotated[int, typer.Option(min=1, help="The most rules of one family about one property.")]

Labels = Annotated[list[str] | None, typer.Option("--label", help="Fill only this label or relationship type.")]
Properties = Annotated[
    list[str] | None, typer.Option("--property", metavar="[LABEL.]NAME", help="Fill only this, wherever it is absent.")
]
Apply = Annotated[bool, typer.Option("--apply", help="Write values into a graph that graphmend did not load.")]
Link = Annotated[bool, typer.Option("--link", help="Relate that graph's nodes to their Imputation nodes.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be applied, and store nothing.")]


def loading_config(sources: list[str], file: Path | None, **options: str | None) -> "Config":
    from msgspec.structs import replace

    from graphmend.services.jobs.options import find_config

    return replace(find_config(file, sources), **{name: value for name, value in options.items() if value})


def column_options(
    tolerance: list[str] | None,
    fill: list[str] | None,
    leave: list[str] | None,
    blank_is: list[str] | None,
    leave_if: list[str] | None,
) -> "ColumnOptions":
    from graphmend.graph_schema.model.config import Conditions, Scalar, as_tuple
    from graphmend.services.jobs.options import ColumnOptions

    tolerances = {}
    for text in tolerance or []:
        name, _, amount = text.rpartition("=")
        try:
            tolerances[name] = float(amount)
        except ValueError:
            raise InputError(f"--tolerance {text} is not COLUMN=AMOUNT, as in --tolerance temp=1.5") from None
    stands_for: dict[str, Scalar] = {}
    for text in blank_is or []:
        name, stands_for[name] = _parts(text, "--blank-is", r"(.+?)=(.*)", "COLUMN=VALUE", "discount=0")
    conditions: dict[str, Conditions] = {}
    for text in leave_if or []:
        name, other, value = _parts(text, "--leave-if", r"(.+?):(.+?)=(.*)", "COLUMN:OTHER=VALUE", "refund:status=kept")
        conditions.setdefault(name, {})[other] = (*as_tuple(conditions.get(name, {}).get(other, ())), value)
    return ColumnOptions(tolerances, tuple(fill or ()), tuple(leave or ()), stands_for, conditions)


def _parts(text: str, option: str, pattern: str, form: str, example: str) -> tuple[str, ...]:
    if not (found := re.fullmatch(pattern, text, re.DOTALL)):
        raise InputError(f"{option} {text} is not {form}, as in {option} {example}")
    return found.groups()
