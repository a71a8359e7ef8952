"""Plain files of head, relation and tail, as knowledge graphs are published for learning."""

from pathlib import PurePath

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import FILE_NAME, Config
from graphmend.graph_schema.spill import Content
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.formats.header import NUMBER
from graphmend.loaders.formats.triples.statements import STATEMENTS
from graphmend.loaders.names import as_label
from graphmend.loaders.raw import Edits

HEADERS = (
    {"head", "subject", "source", "h", "s"},
    {"relation", "predicate", "r", "p"},
    {"tail", "object", "target", "t", "o"},
)
SHARED_NODES = 0.05
"""Of the rarer end's nodes, at least so many stand at the other end too. In the sparsest files in use, a tenth do."""
FILLED_ROWS = 0.99
"""A file with more blanks is a table with holes."""
COLUMNS = ["subject", "predicate", "object"]


def as_triples(name: str, content: Content, text: Delimited, config: Config) -> Delimited | None:
    """The file's layout, if it holds triples: by the user's word, by its header, or by how its columns repeat."""
    declared = config.table(as_label(PurePath(name).stem))
    first = [cell.strip().lower() for cell in text.first_record(name, content)]
    if declared.triples and len(first) != len(COLUMNS):
        raise InputError(f"{FILE_NAME} says that {name} holds triples, but it has {len(first)} columns. Give it three.")
    if len(first) != len(COLUMNS) or declared.triples is False:
        return None
    is_named = all(cell in names for cell, names in zip(first, HEADERS, strict=True))
    layout = text.laid_out(text.delimiter, has_names=is_named if declared.header is None else declared.header)
    if declared.triples:
        return layout
    [raw] = layout.read(name, content)
    heads, relations, tails = (column.str.strip_chars().replace("", None) for column in raw.columns)
    is_filled = heads.is_not_null() & relations.is_not_null() & tails.is_not_null()
    if not len(is_filled) or is_filled.sum() < FILLED_ROWS * len(is_filled):
        return None
    return layout if is_named or (not layout.header.has_names and _repeat(heads, relations, tails)) else None


def _repeat(heads: pl.Series, relations: pl.Series, tails: pl.Series) -> bool:
    """Whether the first row is like the others, the outer columns name the same things, and the middle one others."""
    nodes, kinds = pl.concat([heads.rename(""), tails.rename("")]), relations.unique()
    has_header = (relations == relations[0]).sum() == 1 and nodes.is_in([heads[0], tails[0]]).sum() <= 2
    if has_header or 2 * len(kinds) > len(relations) or kinds.str.contains(f"^({NUMBER.pattern})$").any():
        return False
    starts, ends = heads.unique(), tails.unique()
    shared = starts.is_in(ends.implode()).sum()
    are_apart = 2 * kinds.is_in(nodes.implode()).sum() < len(kinds)
    return bool(are_apart and shared >= SHARED_NODES * min(len(starts), len(ends)))


def read(name: str, content: bytes, text: Delimited) -> tuple[pl.DataFrame, list[str]]:
    """The statements, and notes."""
    [raw] = text.read(name, content)
    cells = {to: column.str.strip_chars().replace("", None) for to, column in zip(COLUMNS, raw.columns, strict=True)}
    rows = pl.DataFrame({"place": raw.rows, **cells}).drop_nulls()
    notes = [f"{name} is read as head, relation and tail. triples = false in {FILE_NAME} reads it as a table."]
    if skipped := len(raw.rows) - len(rows):
        notes.append(f"{skipped:,} rows of {name} are no whole triple, and are left as they are.")
    return rows.with_columns(datatype=None, language=pl.lit("")).cast(STATEMENTS), notes


def patched(name: str, content: bytes, text: Delimited, removed: set[int], added: pl.DataFrame) -> bytes:
    rows = [dict(enumerate(row)) for row in added.select(COLUMNS).iter_rows()]
    return bytes(text.patch(name, content, [Edits({}, frozenset(removed), rows)]))


def lines(statements: pl.DataFrame) -> bytes:
    return statements.select(COLUMNS).write_csv(separator="\t", include_header=False).encode()
