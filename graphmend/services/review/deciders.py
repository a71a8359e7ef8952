"""`graphmend decide`: which kind of fault a file is about."""

from collections.abc import Callable
from pathlib import Path

from graphmend.graph_schema.store import Store
from graphmend.services.merges.layer import beneath_merges
from graphmend.services.review.deciding import decide_cells
from graphmend.services.review.deciding_duplicates import decide_duplicates
from graphmend.services.review.deciding_links import decide_links
from graphmend.services.review.decision_file import Decided, read_header

DECIDERS: dict[str, Callable[[Store, Path], Decided]] = {
    "column": decide_cells,
    "start": decide_links,
    "entity": decide_duplicates,
}
"""By a column that only that kind's file has."""


def decide_from_file(store: Store, path: Path) -> Decided:
    header = read_header(path)
    with beneath_merges(store):
        return next((decide for name, decide in DECIDERS.items() if name in header), decide_cells)(store, path)
