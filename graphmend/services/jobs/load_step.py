"""The one step of a `load`. It is apart from `steps.py`, so that the command need not import the imputer."""

from typing import NamedTuple

from graphmend.graph_schema.model.links import Form
from graphmend.loaders.dataset import read_dataset
from graphmend.services.jobs.configuration import reading_config
from graphmend.services.jobs.loading import Loaded, load_dataset
from graphmend.services.jobs.request import Load
from graphmend.services.jobs.workspace import Workspace


class LoadSummary(NamedTuple):
    loaded: Loaded
    nodes: int
    relationships: int
    notes: list[str]


def load_sources(request: Load, workspace: Workspace) -> LoadSummary:
    config, progress = reading_config(request), workspace.progress
    with progress.stage("Reading files"):
        dataset = read_dataset(request.sources, config)
    store, graph = workspace.store(create=True), dataset.graph
    result = load_dataset(store, dataset, config, replace=request.replace, progress=progress)
    nodes, links = sum(map(len, graph.frames.values())), sum(int((p >= 0).sum()) for p in graph.parents.values())
    links += len(graph.facts.filter(form=Form.RELATIONSHIP))
    return LoadSummary(result.loaded, nodes, links, dataset.notes + result.notes)
