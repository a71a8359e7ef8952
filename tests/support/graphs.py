"""Graphs in memory, for tests of one stage."""

from dataclasses import replace

import polars as pl

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ROW, Table, ValueType
from graphmend.graph_schema.reasons import with_reasons
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.imputer.settings import Settings
from graphmend.loaders.inference.structure import build_graph
from graphmend.rule_miner.mining import user_rule
from graphmend.rule_miner.patterns.shapes import frequent_shapes
from graphmend.services.executors.local.scheduling import fill_holes
from graphmend.services.jobs.rule_search import mine_rules
from graphmend.services.prepared_graph import PreparedGraph


def table_of(label, frame, **options):
    types = {name: next(t for t in ValueType if t.dtype == dtype) for name, dtype in frame.drop(ROW).schema.items()}
    return Table(label, types, **options)


def numbered(columns):
    return pl.DataFrame(columns).with_row_index(ROW, offset=1).cast({ROW: pl.Int64})


def frozen(config=None, **tables):
    """Each table is a dictionary of columns. Keys and links are inferred, and every pattern counts as frequent."""
    config, frames = config or Config(), {label: numbered(columns) for label, columns in tables.items()}
    graph = build_graph({label: table_of(label, frame) for label, frame in frames.items()}, frames, {}, [], config)
    return PreparedGraph(graph, frequent_shapes(graph.schema, lambda shape: 100), config)


def decisions(graph, rules=None, **settings):
    rules = mine_rules(graph, []).rules if rules is None else rules
    return with_reasons(fill_holes(graph, rules, Settings(**settings)).decisions, graph.snapshot.schema)


def configured(graph, field, **settings):
    return replace(graph, config=graph.config.with_column(field, **settings))


def blanked(frame, name, positions):
    return frame.with_columns(frame[name].scatter(list(positions), None))


def rule(graph, text):
    return user_rule(graph.graph, parse_rule(text))
