"""How well missing links are found, on folders that hold train.txt.gz, valid.txt.gz and test.txt.gz.

python -m benchmarks.link_ranks ranks FOLDER...                    ranks with and without GIG, and the sure links
python -m benchmarks.link_ranks whole FOLDER...                    the sure links when no split is held out
python -m benchmarks.link_ranks doubts FOLDER...                   the doubted relationships, with wrong ones planted
python -m benchmarks.link_ranks pykeen FOLDER --peer-python PYTHON ComplEx, given five times our processor time
"""

import argparse
import gzip
import subprocess
import time
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from graphmend.graph_schema.model.links import Form, LinkGraph, Predicate
from graphmend.imputer.links.answering import answer
from graphmend.imputer.links.finding import find_doubted_links, find_links
from graphmend.imputer.links.ranking import Ranking
from graphmend.imputer.settings import Settings

TRIPLE, SPLITS = ["start", "type", "end"], ("train", "valid", "test")
TOP, MOST_QUESTIONS, PEER_TIMES = 100, 3_000, 5
PLANTED = 0.005


def read(folder: Path, split: str) -> pl.DataFrame:
    text = gzip.decompress((folder / f"{split}.txt.gz").read_bytes())
    return pl.read_csv(text, separator="\t", has_header=False, new_columns=TRIPLE, infer_schema=False, quote_char=None)


def graph_of(triples: pl.DataFrame) -> LinkGraph:
    keys = pl.concat([triples["start"], triples["end"]]).unique().sort()
    predicates = [
        Predicate(Form.RELATIONSHIP, name, *(keys.search_sorted(own[end]).to_numpy() for end in ("start", "end")))
        for (name,), own in triples.sort("type").group_by("type", maintain_order=True)
    ]
    return LinkGraph(keys.to_list(), predicates)


def counted_answers(model, asked: pl.DataFrame, true: pl.DataFrame) -> pl.DataFrame:
    """Both ends are asked for. Other true answers do not count against the one that is sought."""
    asked, blank = asked.sample(min(len(asked), MOST_QUESTIONS), seed=0), pl.lit(None, pl.String)
    answers = answer(model, pl.concat([asked.with_columns(end=blank), asked.with_columns(start=blank)]), TOP)
    sought = pl.concat([asked, asked]).with_columns(question=pl.int_range(pl.len()) + 1, is_sought=True)
    answers = answers.join(sought, ["question", *TRIPLE], "left", maintain_order="left")
    answers = answers.join(true.with_columns(is_true=True), TRIPLE, "left", maintain_order="left")
    return answers.filter(pl.col("is_sought").is_not_null() | pl.col("is_true").is_null())


def mean_reciprocal_rank(counted: pl.DataFrame, asked: pl.DataFrame) -> float:
    ranks = counted.with_columns(rank=pl.int_range(pl.len()).over("question") + 1).filter("is_sought")["rank"]
    return (1 / ranks).sum() / (2 * min(len(asked), MOST_QUESTIONS))


def ranks(folder: Path, split: str) -> float:
    """Returns the processor seconds for fitting and asking."""
    splits, began = {name: read(folder, name) for name in SPLITS}, time.process_time()
    found, true = find_links(graph_of(splits["train"]), Settings()), pl.concat(splits.values())
    answers, seconds = counted_answers(found.model, splits[split], true), time.process_time() - began
    by_trees = counted_answers(replace(found.model, ranking=Ranking(found.model.ranking.trees)), splits[split], true)
    # Some benchmarks hold out no pair of nodes that has another link. graphmend cannot know that; this shows its worth.
    pairs = pl.concat([splits["train"]["start", "end"], splits["train"].select(start="end", end="start")])
    unlinked = answers.join(pairs, ["start", "end"], "anti", maintain_order="left")
    with_gig, without, apart = (mean_reciprocal_rank(own, splits[split]) for own in (answers, by_trees, unlinked))
    sure, absent = found.links.filter(status="applied"), len(true) - len(splits["train"])
    right = len(sure.join(true, TRIPLE))
    print(
        f"{folder.name}: MRR {with_gig:.3f}, without GIG {without:.3f}, without pairs that have a link {apart:.3f}; "
        f"{len(sure):,} sure links, precision {right / max(len(sure), 1):.3f}, recall {right / absent:.3f}; "
        f"{seconds:.0f} s"
    )
    return seconds


def whole(folder: Path) -> None:
    triples = pl.concat(read(folder, name) for name in SPLITS)
    links = find_links(graph_of(triples), Settings()).links
    print(f"{folder.name}: {len(triples):,} triples, {len(links):,} listed, {len(links.filter(status='applied'))} sure")


def doubts(folder: Path) -> None:
    """A wrong relationship is a copy of one that exists, with the end of another of its type."""
    triples = pl.concat(read(folder, name) for name in SPLITS)
    swapped = triples.with_columns(pl.col("end").shuffle(seed=0).over("type")).join(triples, TRIPLE, "anti")
    wrong = swapped.unique().sort(TRIPLE).sample(round(PLANTED * len(triples)), seed=0)
    doubted, _ = find_doubted_links(graph_of(pl.concat([triples, wrong])))
    doubted = doubted.join(wrong.with_columns(is_wrong=True), TRIPLE, "left")
    print(f"{folder.name}: {len(wrong):,} planted, {doubted['is_wrong'].sum()} of them listed")
    for (cause,), own in doubted.sort("cause").group_by("cause", maintain_order=True):
        planted = own["is_wrong"].sum() / len(own)
        print(f"  {cause}: {len(own):,} listed, mean doubt {own['doubt'].mean():.2f}, {planted:.2f} planted")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("experiment", choices=["ranks", "whole", "doubts", "pykeen"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--split", choices=SPLITS[1:], default="test", help="tune on valid")
    parser.add_argument("--peer-python", help="a Python that has pykeen")
    arguments = parser.parse_args()
    if arguments.experiment == "pykeen" and not arguments.peer_python:
        parser.error("pykeen needs --peer-python")
    for given in arguments.folders:
        if alone := {"whole": whole, "doubts": doubts}.get(arguments.experiment):
            alone(given)
            continue
        ours = ranks(given, arguments.split)
        if arguments.experiment == "pykeen":
            peer = Path(__file__).with_name("pykeen_peer.py")
            command = [arguments.peer_python, "-P", peer, given, arguments.split, str(PEER_TIMES * ours)]
            subprocess.run(command, check=True)
