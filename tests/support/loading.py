"""Looking at a dataset, and exporting it after changes, with no store."""

import polars as pl

from graphmend.graph_schema.model.schema import ROW
from graphmend.loaders.export.patching import export_source
from graphmend.loaders.sources import Source


def values(dataset, label):
    return dataset.graph.frames[label].drop(ROW).to_dict(as_series=False)


def links(dataset):
    return {f"{link.source}.{','.join(link.columns)}>{link.target}" for link in dataset.graph.schema.foreign_keys}


def changed(dataset, cells, deleted=()):
    """The frames, with {(label, row, column): value} set and (label, row) pairs removed."""
    frames = dict(dataset.graph.frames)
    for (label, row, name), value in cells.items():
        frame = frames[label]
        frames[label] = frame.with_columns(frame.get_column(name).clone().scatter(frame[ROW].index_of(row), value))
    for label, row in deleted:
        frames[label] = frames[label].filter(pl.col(ROW) != row)
    return frames


def exported(dataset, cells, deleted=()):
    """The files, from their stored copies as `graphmend export` makes them."""
    frames = changed(dataset, cells, deleted)
    return {source.name: export_source(Source.restore(source.stored()), frames) for source in dataset.sources}
