"""Answering questions about links, with the model that the latest `clean` left in the store."""

import logging
from pathlib import Path

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config, TableConfig
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.journal import IS_MADE, IS_REVIEWED
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.links import LINK_ANSWERS
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import find_catalog
from graphmend.graph_schema.store.journal.changes.links import IS_LINK
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.models import read_link_model
from graphmend.imputer.links.answering import answer
from graphmend.imputer.links.model import LinkModel
from graphmend.imputer.models import load_model
from graphmend.loaders.files import read_file
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.names import as_label
from graphmend.services.link_names import TRIPLE, in_stores_terms, in_users_terms, named_links
from graphmend.services.review.decision_file import unguarded

log = logging.getLogger(__name__)
COLUMNS = ["question", *TRIPLE, "confidence", "rule"]


def read_questions(path: Path) -> pl.DataFrame:
    content = read_file(path)
    text = Delimited.detect(path.name, content, Config(tables={as_label(path.stem): TableConfig(header=True)}))
    [raw] = text.laid_out(text.delimiter, has_names=True).read(path.name, content)
    columns = {header.strip().lower(): cells for header, cells in zip(raw.headers, raw.columns, strict=True)}
    if not {*TRIPLE} <= columns.keys():
        raise InputError(f"{path} must start with the names of its columns: start, type and end.")
    for line in raw.unread_lines.values():
        raise InputError(
            f"{path}, line {line} has more cells than the header. Quote a key that holds {text.delimiter!r}."
        )
    return pl.DataFrame({name: columns[name] for name in TRIPLE}).select(unguarded(pl.all()))


def predict(store: Store, questions: pl.DataFrame, top: int) -> pl.DataFrame:
    """`questions` has the `TRIPLE` as text. An empty end is asked for."""
    if top < 1:
        raise InputError(f"--top is {top}. Ask for at least one answer.")
    questions = questions.select(pl.col(TRIPLE).str.strip_chars().replace("", None))
    is_vague = pl.col("type").is_null() | (pl.col("start").is_null() & pl.col("end").is_null())
    for place in questions.select(is_vague).to_series().arg_true().head(1):
        raise InputError(f"Question {place + 1} has too many blanks. Give a type, and a start or an end or both.")
    schema = catalog.schema if (catalog := find_catalog(store)) else Schema({})
    model, questions = _model(store), in_stores_terms(questions, schema)
    settled = _settled(store, schema)
    answers = in_users_terms(_answers(model, questions, top, in_stores_terms(settled, schema)), schema)
    if len(settled):
        is_whole = questions.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
        answers = answers.with_columns(is_whole=is_whole.gather(answers["question"] - 1))
        answers = answers.join(settled, on=TRIPLE, how="left", maintain_order="left")
        answers = answers.filter(pl.col("is_whole") | pl.col("status").is_null())
        answers = answers.filter(pl.int_range(pl.len()).over("question") < top)
        answers = answers.with_columns(
            confidence=pl.when(IS_REVIEWED).then(IS_MADE.cast(pl.Float64)).otherwise("confidence")
        )
    return answers.with_columns(pl.col("confidence").round_sig_figs(6), rule="source_rule").select(COLUMNS)


def _answers(model: LinkModel, questions: pl.DataFrame, top: int, settled: pl.DataFrame) -> pl.DataFrame:
    """With a spare one for each that was added or rejected since the fitting. Those that need many go apart."""
    spare = pl.Series([0] * len(questions), dtype=pl.UInt32)
    for given, blank in (("start", "end"), ("end", "start")):
        counts = questions.join(settled.group_by("type", given).len(), ["type", given], "left", maintain_order="left")
        spare += counts["len"].fill_null(0) * questions[blank].is_null()
    parts = [LINK_ANSWERS.to_frame()]
    for places in filter(len, ((spare <= top).arg_true(), (spare > top).arg_true())):
        part = answer(model, questions[places], top + max(spare[places]))
        parts.append(part.with_columns(question=places.cast(pl.Int64).gather(part["question"] - 1) + 1))
    return pl.concat(parts).sort("question", maintain_order=True)


def _settled(store: Store, schema: Schema) -> pl.DataFrame:
    statuses = (Status.APPLIED, Status.ACCEPTED, Status.REJECTED) if store.has_label("GraphmendChange") else ()
    parts = [read_changes(store, kind=Kind.LINKS, status=status).filter(IS_LINK) for status in statuses]
    named = [named_links(part, schema).select(*TRIPLE, "status") for part in parts]
    return pl.concat([pl.DataFrame(schema=dict.fromkeys([*TRIPLE, "status"], pl.String)), *named]).unique(TRIPLE)


def _model(store: Store) -> LinkModel:
    if saved := read_link_model(store):
        return load_model(saved, LinkModel)
    # Slow to import, and a stored model needs none of them.
    from graphmend.imputer.links.finding import find_links
    from graphmend.imputer.settings import Settings
    from graphmend.services.jobs.reading import prepare_graph
    from graphmend.services.jobs.sizing import check_link_model
    from graphmend.services.kinds.links import numbered_graph

    log.info("The store has no model of its links as they are now, so one is fitted for these questions")
    if not (numbered := numbered_graph(prepare_graph(store, kinds=[Kind.LINKS]))):
        raise InputError(
            f"{store.location} has no link table, list or relationship other than foreign keys, so there is nothing to "
            "predict. A foreign key's blanks are holes, which `graphmend clean` fills."
        )
    check_link_model(numbered.snapshot.cells, sum(len(of.starts) for of in numbered.graph.predicates if of.is_asked))
    return find_links(numbered.graph, Settings()).model
