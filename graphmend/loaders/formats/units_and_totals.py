"""Rows of a sheet that are no records: units below the header, and totals or notes at the end."""

from dataclasses import replace

import polars as pl

from graphmend.graph_schema.model.config import FILE_NAME
from graphmend.graph_schema.spill import spilled_column
from graphmend.loaders.cell_types.markers import MARK
from graphmend.loaders.formats.header import COMMON_MARKS, NUMBER, SAMPLE_ROWS, Header
from graphmend.loaders.raw import RawTable

MOST_FOOTER_ROWS = 3
FEWEST_RECORDS = 5
TOTAL = r"(?i)^((grand |sub)?totals?|sum|summe|gesamt|totaal|totale|average):?$"


def without_units_and_totals(table: RawTable, header: Header) -> RawTable:
    """Left in, they would turn columns of numbers into text, and have their blanks filled."""
    count = len(table.rows)
    if not header.may_have_totals or count < 1 + FEWEST_RECORDS + MOST_FOOTER_ROWS:
        return table
    ends = [0, *range(count - MOST_FOOTER_ROWS, count)]
    inner = range(1, count - MOST_FOOTER_ROWS, count // SAMPLE_ROWS + 1)
    sample = pl.DataFrame([cells.gather([*ends, *inner]).alias(str(i)) for i, cells in enumerate(table.columns)])
    stripped = pl.all().str.strip_chars()
    is_blank = stripped.str.contains(f"^$|{MARK}") if header.has_rare_marks else stripped.is_in(["", *COMMON_MARKS])
    sample = sample.select(pl.when(~is_blank).then(stripped))
    are_numbers = sample.select(pl.all().str.contains(f"^({NUMBER.pattern})$"))
    numeric = [column.name for column in are_numbers[len(ends) :] if column.count() and column.all()]

    def is_no_record(index: int) -> bool:
        cells = sample.row(index, named=True)
        filled = [cell for cell in cells.values() if cell]
        # A `Total` that the rows above have too is a label like any other.
        if index and filled and pl.Series(filled[:1]).str.contains(TOTAL).item():
            return not sample[len(ends) :].select(pl.any_horizontal(pl.all().eq(filled[0]).any())).item()
        found = [are_numbers[name][index] for name in numeric if cells[name]]
        has_gaps = 2 * len(filled) <= len(cells) or len(found) > 1
        return bool(found) and not any(found) and has_gaps

    left_out = [0] if is_no_record(0) else []
    for index in range(MOST_FOOTER_ROWS, 0, -1):
        if not is_no_record(index):
            break
        left_out.append(ends[index])
    if not left_out:
        return table
    rows = table.rows.gather(sorted(left_out)).to_list()
    kept = ~table.rows.is_in(rows)
    note = (
        f"row {', '.join(map(str, rows))} looks like units, a total or a note, and is left as it is. "
        f"keep_all_rows in {FILE_NAME} overrides this."
    )
    columns = [spilled_column(cells.filter(kept)) for cells in table.columns]
    return replace(table, rows=table.rows.filter(kept), columns=columns, notes=[*table.notes, note])
