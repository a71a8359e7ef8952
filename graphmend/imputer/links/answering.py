"""Answering questions about links from a saved model."""

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression
from scipy.special import expit

from graphmend.graph_schema.columns.coded import Floats, ranks_within
from graphmend.graph_schema.model.links import LINK_ANSWERS, Form
from graphmend.imputer.links.evidence import CANDIDATES, Candidates, Evidence
from graphmend.imputer.links.explaining import explained
from graphmend.imputer.links.incompleteness import UNKNOWN
from graphmend.imputer.links.knowledge import Reasoner, for_each
from graphmend.imputer.links.model import LinkModel
from graphmend.imputer.links.sources import by_question
from graphmend.rule_miner.links.bounds import fitting_ends
from graphmend.rule_miner.links.network import Network
from graphmend.rule_miner.links.walks import Walker

ANSWERS_WITH_PATH = 10
"""Of each question. Finding a path takes longer than finding an answer."""


def answer(model: LinkModel, questions: pl.DataFrame, top: int) -> pl.DataFrame:
    """From `LINK_QUESTIONS` to `LINK_ANSWERS`. A question about an unknown node or type gets no answer."""
    reasoner = Reasoner(Walker(Network(model.graph)), model.knowledge)
    network, numbered = reasoner.network, questions.with_row_index("question", 1)

    def work(predicate: int) -> list[pl.DataFrame]:
        own = _resolved(network, predicate, numbered.filter(pl.col("type") == model.graph.predicates[predicate].name))
        evidence, found = Evidence(reasoner, predicate), []
        for step, given, blank in ((2 * predicate, "from", "to"), (2 * predicate + 1, "to", "from")):
            asked = own.filter(pl.col(blank).is_null()).select("question", node=given)
            for rows in evidence.ask(step, np.unique(asked["node"].to_numpy()), max(top, CANDIDATES)):
                found.append(_best(model, evidence, step, rows, top).join(asked, on="node"))
        whole = own.drop_nulls().sort("from", "to")
        return [*found, _whole(model, evidence, 2 * predicate, whole)] if len(whole) else found

    types = set(questions["type"])
    parts = for_each(work, [p for p in network.asked if model.graph.predicates[p].name in types])
    empty = pl.DataFrame(schema={**LINK_ANSWERS, "rank": pl.Int64})
    answers = pl.concat([empty, *(part.select(empty.columns).cast(empty.schema) for own in parts for part in own)])
    answers = answers.sort("question", "confidence", "rank", descending=[False, True, False], maintain_order=True)
    return answers.filter(pl.int_range(pl.len()).over("question") < top).drop("rank")


def confidences(model: LinkModel, rows: Candidates, ranked: Floats) -> Floats:
    return model.confidence.of(rows, ranked) if model.confidence else UNKNOWN * expit(ranked)


def _resolved(network: Network, predicate: int, questions: pl.DataFrame) -> pl.DataFrame:
    """`question`, and the nodes `from` and `to`. Of nodes with one key, it means the one whose labels fit."""
    described = network.graph.predicates[predicate]
    for text, column, step in (("start", "from", 2 * predicate + 1), ("end", "to", 2 * predicate)):
        nodes = np.arange(len(network.graph.keys))
        if text == "end" and described.form is not Form.RELATIONSHIP:
            nodes = network.offsets[predicate] + np.arange(len(described.values))
        nodes = nodes[np.argsort(~fitting_ends(network, step)[nodes], kind="stable")]
        known = pl.DataFrame({text: network.names.gather(nodes), column: nodes}).unique(text, keep="first")
        questions = questions.join(known, on=text, how="left")
        questions = questions.filter(pl.col(text).is_null() | pl.col(column).is_not_null())
    return questions.filter(pl.col("from").is_not_null() | pl.col("to").is_not_null()).select("question", "from", "to")


def _best(model: LinkModel, evidence: Evidence, step: int, rows: Candidates, top: int) -> pl.DataFrame:
    rows = rows.take(evidence.open[step ^ 1][rows.nodes])
    scores = model.ranking.scores(rows)
    order = by_question(rows.nodes, model.ranking.with_gig(rows, scores))
    ranks = ranks_within(rows.nodes[order])
    order, ranks = order[ranks < CANDIDATES + top], ranks[ranks < CANDIDATES + top]
    rows = rows.take(order)
    # The ranking knows the order best, so confidences are made to follow it. The offsets keep questions apart.
    offsets = 2.0 * np.cumsum(ranks == 0)
    chances = confidences(model, rows, scores[order])
    chances = isotonic_regression(chances - offsets, increasing=False).x + offsets if len(order) else chances
    kept = ranks < top
    lines, _ = explained(evidence, step, rows.take(kept), ranks[kept] < ANSWERS_WITH_PATH)
    return lines.with_columns(node=rows.nodes[kept], rank=ranks[kept], confidence=chances[kept].clip(0, 1))


def _whole(model: LinkModel, evidence: Evidence, step: int, asked: pl.DataFrame) -> pl.DataFrame:
    starts, ends = asked["from"].to_numpy(), asked["to"].to_numpy()
    rows = Candidates.joined(list(evidence.examine(step, starts, ends)))
    order = np.argsort(ends, kind="stable")
    back = Candidates.joined(list(evidence.examine(step + 1, ends[order], starts[order]))).take(np.argsort(order))
    chances = confidences(model, rows, (model.ranking.scores(rows) + model.ranking.scores(back)) / 2)
    chances *= evidence.open[step][ends] & evidence.open[step + 1][starts]
    is_known = evidence.reasoner.network.has(step, starts, ends)
    lines, _ = explained(evidence, step, rows, np.ones(len(starts), bool))
    return lines.with_columns(asked["question"], rank=0, confidence=np.where(is_known, 1.0, chances))
