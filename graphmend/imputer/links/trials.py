"""Hiding links, and fitting the ranking and the confidence on how they are found again."""

import logging
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask, sum_by
from graphmend.imputer.links.conclusions import Conclusions, conclusions, most_promising
from graphmend.imputer.links.confidence import Confidence
from graphmend.imputer.links.embeddings import EPOCHS, EmbeddingTrainer, suits_embeddings
from graphmend.imputer.links.evidence import Candidates, Evidence
from graphmend.imputer.links.incompleteness import Tried
from graphmend.imputer.links.knowledge import Knowledge, Reasoner, for_each, mine_paths
from graphmend.imputer.links.model import LinkModel, Spending
from graphmend.imputer.links.ranking import Ranking
from graphmend.rule_miner.links.network import Network
from graphmend.rule_miner.links.walks import Walker

log = logging.getLogger(__name__)

HIDDEN_SHARE, MOST_TRIALS = 0.1, 5
"""With more hidden, a trial's graph would be too unlike the real one."""
FURTHER_TRAINING = 0.3
"""The last trial's embeddings go on for this share of their training, with the links that it hid."""
LINKS_PER_START = 25
"""Beyond its budget, a graph has the conclusions of one more start node examined for so many links."""
MINED_AGAIN_UP_TO = 100_000
"""A graph with more links keeps the rules of its trial, which saw nine tenths of them or more."""


class _Trial(NamedTuple):
    answers: list[Candidates]
    """The candidates of the questions that hidden links answer."""
    concluded: list[Candidates]
    hidden: Network
    counted: Floats
    """By predicate, the hidden links at the start nodes whose conclusions were examined."""
    least_promise: dict[int, float]


def concluded(reasoner: Reasoner, spending: Spending) -> dict[int, Conclusions]:
    network = reasoner.network
    found = for_each(lambda predicate: conclusions(Evidence(reasoner, predicate), predicate), network.asked)
    starts = spending.concluded_starts + int(network.counts[network.asked].sum()) // LINKS_PER_START
    return dict(zip(network.asked, most_promising(found, starts), strict=True))


def fit_model(walker: Walker, spending: Spending, seed: int) -> LinkModel:
    network, random = walker.network, np.random.default_rng(seed)
    is_asked = np.isin(network.facts[:, 0], network.asked) & network.is_own[network.facts[:, 1]]
    asked = random.permutation(np.flatnonzero(is_asked))
    size = min(int(HIDDEN_SHARE * len(asked)), spending.hidden_links[1])
    examples = min(spending.embedded_examples, EPOCHS * 2 * len(network.facts)) * suits_embeddings(network)
    trials, knowledge, trainer = [], None, None
    for number in range(min(-(-spending.hidden_links[0] // size), MOST_TRIALS) if size else 0):
        hidden = np.sort(asked[number * size :][:size])
        seen = Walker(Network(network.graph, np.delete(network.facts, hidden, axis=0)))
        trainer = EmbeddingTrainer(network, examples, random) if examples else None
        rules = mine_paths(seen, network.asked, spending.mined_examples)
        log.info(
            "links: a trial hides %d links, and has %d path rules", size, sum(len(r.paths) for r in rules.values())
        )
        knowledge = Knowledge(rules, trainer.train(seen.network, examples) if trainer else None, spending.ridge_rows)
        trials.append(_run(Reasoner(seen, knowledge), Network(network.graph, network.facts[hidden]), spending, random))
    is_kept = knowledge is not None and network.counts[network.asked].sum() > MINED_AGAIN_UP_TO
    rules = knowledge.rules if knowledge and is_kept else mine_paths(walker, network.asked, spending.mined_examples)
    embeddings = trainer.train(network, int(FURTHER_TRAINING * examples)) if trainer else None
    ranking, confidence = _learn(network, trials, size / max(len(asked), 1), spending, seed)
    tried = {p: [trial.least_promise[p] for trial in trials if p in trial.least_promise] for p in network.asked}
    least = {predicate: min(promises) for predicate, promises in tried.items() if promises}
    return LinkModel(network.graph, Knowledge(rules, embeddings, spending.ridge_rows), ranking, confidence, least)


def _run(reasoner: Reasoner, hidden: Network, spending: Spending, random: np.random.Generator) -> _Trial:
    found = concluded(reasoner, spending)
    starts = sum(len(np.unique(of.starts)) for of in found.values())
    is_drawn = random.random(hidden.size) * starts < spending.concluded_starts

    def work(predicate: int) -> tuple[list[Candidates], list[Candidates]]:
        evidence, drawn = Evidence(reasoner, predicate), found[predicate].take(is_drawn[found[predicate].starts])
        steps = 2 * predicate, 2 * predicate + 1
        answers = [batch for step in steps for batch in evidence.ask(step, hidden.sources(step))]
        return answers, list(evidence.examine(steps[0], drawn.starts, drawn.ends))

    log.info("links: the rules conclude links from %d start nodes", starts)
    done = for_each(work, reasoner.network.asked)
    counted = sum_by(hidden.facts[:, 0], is_drawn[hidden.facts[:, 1]], len(hidden.counts))
    least = {predicate: float(own.promise.min()) for predicate, own in found.items() if len(own.promise)}
    return _Trial([b for own, _ in done for b in own], [b for _, own in done for b in own], hidden, counted, least)


def _learn(
    network: Network, trials: list[_Trial], hidden_share: float, spending: Spending, seed: int
) -> tuple[Ranking, Confidence | None]:
    if not trials:
        return Ranking([]), None
    rows, is_hidden = _marked([(trial.hidden, batch) for trial in trials for batch in trial.answers])
    log.info("links: %d hidden links are among %d candidates, counting both ends", is_hidden.sum(), len(is_hidden))
    ranking = Ranking.fit(rows, is_hidden, network.steps, spending.has_gig, seed)
    # Where the rules conclude nothing, the candidates of the questions stand in.
    if batches := [(trial.hidden, batch) for trial in trials for batch in trial.concluded]:
        rows, is_hidden = _marked(batches)
    counted = np.sum([trial.counted for trial in trials], axis=0) if batches else np.full(len(network.counts), np.inf)
    return ranking, Confidence.fit(
        network, rows, ranking.held_out(rows), is_hidden, Tried(len(trials), hidden_share, counted)
    )


def _marked(batches: list[tuple[Network, Candidates]]) -> tuple[Candidates, Mask]:
    is_hidden = [hidden.has(batch.steps, batch.nodes, batch.ends) for hidden, batch in batches]
    return Candidates.joined([batch for _, batch in batches]), np.concatenate(is_hidden)
