"""Checking the lines of a file that names cells, be it for `decide` or for `--corrected`."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.schema import Field, Schema, to_text
from graphmend.graph_schema.store.journal.cell_reviews import IS_REPAIR, NOT_ALLOWED
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.cells import Cells
from graphmend.loaders.formats.parquet import Parquet
from graphmend.loaders.formats.triples import TripleFiles
from graphmend.loaders.raw import Edits
from graphmend.loaders.sources import SourceTable
from graphmend.services.review.decision_file import Mistake, unguarded
from graphmend.services.review.typed_values import is_same_number


def with_labels(
    lines: pl.DataFrame, schema: Schema, sources: dict[str, SourceTable], mistakes: list[Mistake]
) -> pl.DataFrame:
    """Add the `label` of each line's table, and as `at` its row, or its key in a graph that graphmend did not load."""
    labels = {label: label for label in schema.tables} | {table.raw.name: label for label, table in sources.items()}
    row, key = pl.col("row").str.strip_chars().replace("", None), unguarded(pl.col("key")).replace("", None)
    lines = lines.with_columns(
        label=unguarded(pl.col("table")).replace_strict(labels, default=None, return_dtype=pl.String),
        at=row if layout_of(schema).address == "row" else pl.coalesce(key, unguarded(row)),
        given_key=key,
    )
    for line, table in lines.filter(pl.col("label").is_null())["line", "table"].rows():
        mistakes.append(Mistake(line, f"There is no table {table!r}. Use one of: {', '.join(schema.tables)}."))
    return lines.drop_nulls("label").drop("row", "key")


def addressed(
    lines: pl.DataFrame, schema: Schema, sources: dict[str, SourceTable], mistakes: list[Mistake]
) -> pl.DataFrame:
    """`with_labels`, with the `property` of each line's column, and its value as `text`."""
    lines = with_labels(lines, schema, sources, mistakes).with_columns(unguarded(pl.col("column")))
    names = {(label, name): name for label, name in schema.fields}
    for label, table in sources.items():  # a header that is no name for a property was given another
        headers = {(label, table.raw.headers[table.place(name)]): name for name in table.layout.spellings}
        names = headers | names
    lines = lines.with_columns(
        property=pl.Series(list(map(names.get, lines["label", "column"].rows())), dtype=pl.String)
    )
    for line, table, name in lines.filter(pl.col("property").is_null())["line", "table", "column"].rows():
        mistakes.append(Mistake(line, f"{table} has no column {name!r}."))
    given = {"value": "text", "status": "new_status", "flag": "given_flag"}
    return lines.drop_nulls("property").drop("column").rename(given, strict=False)


def other_keys(cells: pl.DataFrame) -> Iterator[Mistake]:
    for line, given, key in cells.filter(pl.col("given_key") != pl.col("key"))["line", "given_key", "key"].rows():
        if not is_same_number(given, key):
            cure = "Use the rows of the latest run or, if a spreadsheet respelled the keys, remove that column."
            yield Mistake(line, f"This row has the key {key} now, not {given}. {cure}")


def without_repeats(cells: pl.DataFrame, mistakes: list[Mistake]) -> pl.DataFrame:
    cells = cells.sort("line").unique(["id", "new_status", "new_value"], keep="first", maintain_order=True)
    repeated = cells.with_columns(first=pl.col("line").min().over("id")).filter(pl.col("line") != pl.col("first"))
    for line, first in repeated["line", "first"].rows():
        mistakes.append(Mistake(line, f"Line {first} decides this cell otherwise."))
    return cells


def unfit_values(of: Cells, cells: pl.DataFrame) -> Iterator[Mistake]:
    """A person's own value must keep keys and links whole, and must be of a type that can be typed."""
    accepted = cells.filter(new_status=Status.ACCEPTED.value)
    is_new = pl.col("new_value").ne_missing(pl.col("old")) & pl.col("status").ne_missing(Status.ACCEPTED.value)
    changing = accepted.filter(IS_REPAIR, is_new | pl.col("new_value").ne_missing(pl.col("value")))
    for line in of.cannot_take(changing.with_columns(value="new_value"))["line"]:
        yield Mistake(line, f"{NOT_ALLOWED} Correct it in the source.")
    is_listed = (pl.col("new_value") == pl.col("value")) | pl.col("alternatives").list.contains(pl.col("new_value"))
    own = accepted.filter(pl.col("new_value").is_not_null(), ~is_listed.fill_null(False))
    own = own.filter(pl.col("new_value").ne_missing(pl.col("old")))
    if not layout_of(of.schema).takes_any_value(of.field):
        for line in own["line"]:
            yield Mistake(
                line, f"{of.field} has a type that cannot be typed. Accept a listed value, or set it in Cypher."
            )
    elif len(own) and (link := of.schema.identity_link(of.field)):
        target, dialect = of.schema.tables[link.target], of.store.dialect
        key_type, key = of.schema.type_of(Field(link.target, target.identity)), f"n.{dialect.name(target.identity)}"
        keys = key_type.from_text(own["new_value"])
        found = of.store.run(f"MATCH {dialect.elements(target)} WHERE {key} IN $keys RETURN {key}", keys=keys.to_list())
        is_found = to_text(keys).is_in(to_text(pl.Series([one for (one,) in found], dtype=key_type.dtype)).implode())
        for line, value in own.filter(~is_found.fill_null(False))["line", "new_value"].rows():
            yield Mistake(line, f"No row of {link.target} has the key {value}.")


def unwritable_values(source: SourceTable | None, name: str, cells: pl.DataFrame) -> Iterator[Mistake]:
    """What an export would refuse, such as 300 for a column of 8 bits, or a letter that the file's encoding lacks."""
    if source is None or isinstance(source.part.format, TripleFiles) or not cells["new_value"].count():
        return
    cells = cells.drop_nulls("new_value").sort("line").unique("new_value", keep="first", maintain_order=True)
    if not (refusal := _refusal_of_file(source, name, cells)):
        return
    while len(cells) > 1:  # find the first such line, by halves
        first, rest = cells.head(len(cells) // 2), cells.slice(len(cells) // 2)
        earlier = _refusal_of_file(source, name, first)
        cells, refusal = (first, earlier) if earlier else (rest, refusal)
    yield Mistake(cells["line"][0], f"Its file could not take this. {refusal}")


def _refusal_of_file(source: SourceTable, name: str, cells: pl.DataFrame) -> InputError | None:
    part, place = source.part, source.place(name)
    try:
        if isinstance(part.format, Parquet):
            part.format.check_cells(part.name, part.content, source.raw.headers[place], cells["new_value"])
        # A trial writes the whole file, so it is spared for plain letters and for those that the column has.
        elif len(cells := cells.filter(pl.col("new_value").str.contains(r"[^ -~\n]"))):
            cells = cells.filter(~pl.col("new_value").is_in(source.cells(name).implode()))
            edits = Edits({row: {place: text} for row, text in cells["row", "new_value"].rows()}, frozenset())
            if edits:
                part.patch([edits if raw.name == source.raw.name else Edits({}, frozenset()) for raw in part.read()])
    except InputError as error:
        return error
    return None
