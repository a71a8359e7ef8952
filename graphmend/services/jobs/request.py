"""What users ask for. Each field is an option of a command, an argument in Python, and an argument of a Celery task.

To add an option, add a field with an `Option`. `--help` reads this module, so it imports nothing that is slow.
"""

from math import inf
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, get_args

import msgspec
from msgspec import Meta, Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.conditions import Conditions, Scalar
from graphmend.graph_schema.model.kinds import Kind
from graphmend.imputer.settings import Body, Effort, Engine, Settings


class Option(NamedTuple):
    """How a field is shown to users."""

    help: str
    metavar: str | None = None
    flag: str | None = None
    """By default, the field's name with hyphens."""


FAULT_KINDS = (Kind.HOLES, Kind.ERRORS, Kind.LINKS, Kind.DUPLICATES)
"""The kinds of fault that a run can look for."""
NEED_MINING = (Kind.HOLES, Kind.ERRORS)
IN_STRIPES = (Kind.HOLES, Kind.ERRORS)
"""Those that can be found in any fair share of a graph. The others need parts of their own."""
NOTHING = "none"
"""For `fix`, in place of a kind."""
STORE_IN_OUT = "graph"
MOST_DRAWS = 1_000
"""A hundred are enough for any analysis, so more than this is a slip that would fill the disk."""

Place = Annotated[str, Meta(min_length=1)]
SOURCES = Option("Files, folders of them, or SQL URLs.", "SOURCE")
STORE = Option("The DIR/graph that `clean` wrote, another file, or a Neo4j URI.")
OUT = Option("A new folder, or one that graphmend wrote.", "DIR")
Replace = Annotated[bool, Option("Drop other data that the store holds.")]
Apply = Annotated[bool, Option("Write values into a graph that graphmend did not load.")]
_USUAL = Settings()
_KINDS = ", ".join(FAULT_KINDS)


class Filling(Settings, frozen=True, forbid_unknown_fields=True):
    """The options that `clean` and `impute` share. A column is named as `column` or `table.column`."""

    min_confidence: Annotated[float, Meta(ge=0, le=1), Option("Apply the values that are at least this sure.")] = (
        _USUAL.min_confidence
    )
    seed: Annotated[int, Meta(ge=0), Option("Picks the hidden cells.")] = _USUAL.seed
    engine: Annotated[Engine, Option("Which engines propose values.")] = _USUAL.engine
    effort: Annotated[Effort, Option("Trades time for accuracy. fast trains no network.")] = _USUAL.effort
    text_encoder: Annotated[str | None, Option("A pretrained encoder for GIG: a hub name or a folder.", "NAME")] = None
    surrogate: Annotated[Body, Option("The kind of network that DINI trains.")] = _USUAL.surrogate
    outputs: Annotated[
        tuple[str, ...], Option("What DINI's surrogate is to predict.", "COLUMN", "--output-column")
    ] = ()
    without: Annotated[tuple[Engine, ...], Option("An engine that auto leaves out.")] = ()
    tolerance: Annotated[dict[str, float], Option("How close a number must be to be right.", "COLUMN=AMOUNT")] = (
        msgspec.field(default_factory=dict)
    )
    fill: Annotated[tuple[str, ...], Option("All its blanks have a true value.", "COLUMN")] = ()
    leave: Annotated[tuple[str, ...], Option("Its blanks are meant; fill none.", "COLUMN")] = ()
    blank_is: Annotated[dict[str, Scalar], Option("Its blanks stand for this; write it.", "COLUMN=VALUE")] = (
        msgspec.field(default_factory=dict)
    )
    leave_if: Annotated[
        dict[str, Conditions], Option("Its blanks are meant there, and missing elsewhere.", "COLUMN:OTHER=VALUE")
    ] = msgspec.field(default_factory=dict)
    reuse: Annotated[bool, Option("Fill new holes with the stored rules and models; fit nothing.")] = False
    only: Annotated[tuple[str, ...], Option(f"Look only for this kind of fault: {_KINDS}.", "KIND")] = ()
    fix: Annotated[
        tuple[str, ...],
        Option(f"Write this kind, and suggest the rest: {_KINDS} or {NOTHING}. By default, holes.", "KIND"),
    ] = ("holes",)

    def __post_init__(self) -> None:
        for name, amount in self.tolerance.items():
            if not 0 <= amount < inf:
                raise InputError(f"{name} cannot have the tolerance {amount}. Give 0 or more.")
        for option, given, known in (("only", self.only, FAULT_KINDS), ("fix", self.fix, (*FAULT_KINDS, NOTHING))):
            for kind in (kind for kind in given if kind not in known):
                raise InputError(f"--{option} takes no kind {kind!r}. Use one of: {', '.join(known)}.")
        if NOTHING in self.fix and len(set(self.fix)) > 1:
            raise InputError(f"--fix {NOTHING} cannot go with another --fix. Leave out one of them.")
        for kind in (kind for kind in self.fix if self.only and kind not in (*self.only, Kind.HOLES, NOTHING)):
            raise InputError(f"--fix {kind} needs a run that looks for them. Add --only {kind}.")

    def for_imputer(self) -> Settings:
        return msgspec.convert(msgspec.structs.asdict(self), Settings)


class BaseRequest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind", tag=str.lower):
    store: Annotated[str | None, STORE] = None
    config: Annotated[Place | None, Option("A graphmend.toml that overrides what is inferred.", "FILE")] = None

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()

    @property
    def location(self) -> str:
        """Where the store is."""
        return self.store or ""

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """The kinds of fault that it looks for."""
        return (Kind.HOLES,)

    @property
    def is_dry(self) -> bool:
        return False


class Data(BaseRequest, frozen=True, kw_only=True):
    """Sources and how to read them, or else a store."""

    sources: Annotated[tuple[str, ...], SOURCES] = ()
    """A SQL URL among them may hold a password, so they are never stored or printed as they are."""
    encoding: Annotated[str | None, Option("The text encoding of the files.")] = None
    date_order: Annotated[Literal["dmy", "mdy"] | None, Option("How to read 03/04/2024.")] = None
    decimal: Annotated[Literal[".", ","] | None, Option("The decimal mark, as in 1,234.")] = None

    def check_complete(self) -> None:
        """Python's `clean` gives its tables beside the request, so only the other interfaces ask this."""
        if not self.sources and not self.store:
            raise InputError("There is no data to read. Name files, or a store with --store.")

    @property
    def reading(self) -> dict[str, str]:
        """What was said about the spelling of the sources."""
        said = {"encoding": self.encoding, "date_order": self.date_order, "decimal": self.decimal}
        return {name: value for name, value in said.items() if value}


class Load(Data, frozen=True, kw_only=True):
    sources: Annotated[tuple[str, ...], Meta(min_length=1), SOURCES]
    store: Annotated[Place, STORE]
    replace: Replace = False


class Clean(Data, frozen=True, kw_only=True):
    out: Annotated[Place | None, OUT] = None
    settings: Filling = Filling()
    replace: Replace = False
    apply: Apply = False
    corrected: Annotated[
        Place | None, Option("A CSV file of table, row, column and value: cells that you have checked.", "FILE")
    ] = None
    draws: Annotated[
        int, Meta(ge=0, le=MOST_DRAWS), Option("Write this many completed copies to DIR/draws, to pool.", "M")
    ] = 0

    def __post_init__(self) -> None:
        if self.draws and Kind.HOLES not in self.kinds:
            raise InputError("--draws needs a run that looks for holes. Add --only holes.")

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """Only holes have models to reuse, so a run that is to fit nothing looks for no kind that it is not told to."""
        options = self.settings
        wanted = options.only or ((Kind.HOLES, *options.fix) if options.reuse else FAULT_KINDS)
        return tuple(kind for kind in FAULT_KINDS if kind in wanted)

    def check_complete(self) -> None:
        super().check_complete()
        if (self.sources or self.draws) and not self.out:
            raise InputError(f"Missing option '--out'. {OUT.help}")
        for name in [*self.reading, *["replace"] * self.replace] if not self.sources else ():
            raise InputError(f"--{name.replace('_', '-')} is about sources. Name some, or leave it out.")

    @property
    def location(self) -> str:
        return self.store or str(Path(self.out or "", STORE_IN_OUT))


class Mine(BaseRequest, frozen=True, kw_only=True):
    store: Annotated[Place, STORE]
    min_share: Annotated[float, Meta(ge=0.5, le=1), Option("In this share of its matches a rule must hold.")] = 0.9
    max_premises: Annotated[int, Meta(ge=1), Option("The most constraints after IF.")] = 3
    budget: Annotated[float, Meta(ge=0.01), Option("A multiple of the usual search effort.")] = 1.0
    max_rules: Annotated[int, Meta(ge=1), Option("The most rules of one family about one property.")] = 8


class Impute(BaseRequest, frozen=True, kw_only=True):
    store: Annotated[Place, STORE]
    settings: Filling = Filling()
    labels: Annotated[tuple[str, ...], Option("Fill only this label or relationship type.", flag="--label")] = ()
    properties: Annotated[
        tuple[str, ...], Option("Fill only this, wherever it is absent.", "[LABEL.]NAME", "--property")
    ] = ()
    apply: Apply = False
    link: Annotated[bool, Option("Relate that graph's nodes to their Imputation nodes.")] = False
    dry_run: Annotated[bool, Option("Show what would be applied, and store nothing.")] = False

    def __post_init__(self) -> None:
        for kind in (kind for kind in (*self.settings.only, *self.settings.fix) if kind not in (Kind.HOLES, NOTHING)):
            raise InputError(f"`impute` only fills holes. For {kind}, use `graphmend clean --store`.")

    @property
    def is_dry(self) -> bool:
        return self.dry_run


Request = Clean | Load | Mine | Impute
REQUESTS: dict[str, type[Request]] = {kind.__name__.lower(): kind for kind in get_args(Request)}
