"""The options of the commands that take no request."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from graphmend.services.cli.request_options import STORE_VARIABLE
from graphmend.services.jobs.request import OUT, STORE


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


MechanismName = Literal["mcar", "mar", "mnar", "streams", "patches"]
"""`Mechanism` itself comes with polars, which `--help` must not wait for."""

_STORE = typer.Option("--store", envvar=STORE_VARIABLE, help=STORE.help)
Store = Annotated[str, _STORE]
OptionalStore = Annotated[str | None, _STORE]
Out = Annotated[Path, typer.Option("--out", metavar=OUT.metavar, help=OUT.help)]
RowFormat = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
