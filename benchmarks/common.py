"""What the benchmarks share: the datasets, the stores, the peers, and the scores."""

import argparse
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ROW, Field
from graphmend.graph_schema.model.shape import count_in_snapshot
from graphmend.loaders.dataset import read_dataset
from graphmend.loaders.datasets.benchmarks import download, find_benchmark, find_copies
from graphmend.loaders.memory import dataset_from_frames
from graphmend.rule_miner.patterns.shapes import frequent_shapes
from graphmend.services.evaluation import Experiment
from graphmend.services.prepared_graph import PreparedGraph
from tests.support.neo4j_server import Neo4jServer

Tables = dict[str, pl.DataFrame]


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument(
        "--from", dest="folder", type=Path, help="a folder with the datasets, in place of a download"
    )
    return arguments


def tables(name: str, folder: Path | None) -> Tables:
    paths = find_copies(find_benchmark(name), folder) if folder else download(find_benchmark(name))
    return {label: frame.drop(ROW) for label, frame in read_dataset(paths, Config()).graph.frames.items()}


def frozen(frames: Tables) -> PreparedGraph:
    graph = dataset_from_frames(frames, Config()).graph
    return PreparedGraph(graph, frequent_shapes(graph.schema, lambda shape: count_in_snapshot(graph, shape)), Config())


@contextmanager
def empty_store(kind: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        if kind == "embedded":
            yield f"{folder}/graph"
            return
        with Neo4jServer(Path(folder), heap="4g", page_cache="2g", java_options=()) as server:
            os.environ.update(NEO4J_USERNAME="neo4j", NEO4J_PASSWORD=server.password)
            yield server.uri


def show(title: str, rows: pl.DataFrame) -> None:
    options = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True, "tbl_formatting": "MARKDOWN"}
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3, **options):
        print(f"\n{title}\n\n{rows}", flush=True)


def impute_with_peer(name: str, table: np.ndarray, categories: list[int] | None = None) -> np.ndarray:
    """`table` has NaN for holes, and codes in the columns listed in `categories`."""
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer

    categories, holes = categories or [], np.isnan(table)
    filled = SimpleImputer(keep_empty_features=True).fit_transform(table)
    if categories:
        filled[:, categories] = SimpleImputer(strategy="most_frequent", keep_empty_features=True).fit_transform(
            table[:, categories]
        )
    with warnings.catch_warnings(action="ignore"):
        if name == "knn":
            return KNNImputer(weights="distance", keep_empty_features=True).fit_transform(table)
        if name == "mice":
            return IterativeImputer(random_state=0, keep_empty_features=True).fit_transform(table).clip(0, 1)
        for _ in range(2 if name == "missforest" else 0):
            for column in np.flatnonzero(holes.any(axis=0) & ~holes.all(axis=0) & (table.shape[1] > 1)):
                hole, others = holes[:, column], np.delete(filled, column, axis=1)
                forest = (RandomForestClassifier if column in categories else RandomForestRegressor)(
                    30, max_features="sqrt", random_state=0
                )
                filled[hole, column] = forest.fit(others[~hole], table[~hole, column]).predict(others[hole])
    return filled


def proposed(experiment: Experiment, decisions: pl.DataFrame, field: Field) -> pl.Series:
    """The value for each of a property's hidden cells."""
    cells = decisions.filter(label=field.label, property=field.name)
    return experiment.whole.snapshot.schema.type_of(field).from_text(cells["value"])
