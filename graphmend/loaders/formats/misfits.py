"""Refusing a file whose rows and header do not belong together. Read anyway, it would seem to have no holes."""

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import FILE_NAME
from graphmend.loaders.formats.csv_dialect import DELIMITERS
from graphmend.loaders.formats.header import NUMBER, Header, is_labelled, usual_width
from graphmend.loaders.raw import RawTable


def misfit_error(name: str, cause: str) -> InputError:
    return InputError(
        f"The rows of {name} do not fit its header: {cause}. Give each column one name, and quote the cells that hold "
        "the separator. If the file is right, set its delimiter, quote, title_rows, header or row_names "
        f"in {FILE_NAME}."
    )


def check_rows(name: str, table: RawTable) -> None:
    if 2 * len(table.unread_lines) > len(table.rows):
        raise misfit_error(
            name,
            f"{len(table.unread_lines):,} of {len(table.rows):,} have more or fewer than {len(table.columns)} fields "
            f"(see line {min(table.unread_lines.values())})",
        )


def check_header(name: str, records: list[list[str]], header: Header) -> None:
    """Names that are far too few, or have another separator, must not pass for the title of a table with no header."""
    if header.has_names or not header.title_rows:
        return
    above, width = records[header.title_rows - 1], usual_width(records)
    if len(above) == 1 and any(above[0].count(delimiter) == width - 1 for delimiter in DELIMITERS):
        raise misfit_error(name, "the header has another separator than they have")
    are_names = all(cell.strip() and not NUMBER.fullmatch(cell) for cell in above) and not is_labelled(above)
    if are_names and len(above) < width and (len(above) > 1 or (width == 2 and " " not in "".join(above))) and above:
        raise misfit_error(name, f"it names {len(above)} of their {width} fields")
