"""PyKEEN's ComplEx for so many processor seconds of training: python -P pykeen_peer.py FOLDER SPLIT SECONDS.

It is trained in the way that did best in the CoDEx paper: with inverses, against all nodes, by cross-entropy. Of its
epochs, the one with the best validation MRR is scored. Validating is not counted as its time.
"""

import copy
import sys
import time
from pathlib import Path

import pandas as pd
import torch
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ComplEx
from pykeen.training import LCWATrainingLoop
from pykeen.triples import TriplesFactory

RANK, RATE, BATCH, DROPOUT, EPOCHS_AT_ONCE = 128, 0.01, 512, 0.3, 5


def main(folder: Path, split: str, seconds: float) -> None:
    def read(name: str):
        return pd.read_csv(folder / f"{name}.txt.gz", sep="\t", header=None, dtype=str).to_numpy(str)

    train = TriplesFactory.from_labeled_triples(read("train"), create_inverse_triples=True)
    ids = {"entity_to_id": train.entity_to_id, "relation_to_id": train.relation_to_id}
    held = {name: TriplesFactory.from_labeled_triples(read(name), **ids).mapped_triples for name in ("valid", "test")}
    model = ComplEx(
        triples_factory=train,
        embedding_dim=RANK,
        loss="crossentropy",
        random_seed=0,
        regularizer=None,
        entity_initializer="xavier_normal",
        relation_initializer="xavier_normal",
    )
    for table in (*model.entity_representations, *model.relation_representations):
        table.dropout = torch.nn.Dropout(DROPOUT)
    loop = LCWATrainingLoop(model=model, triples_factory=train, optimizer="adam", optimizer_kwargs={"lr": RATE})

    def mrr(name: str) -> float:
        known = [train.mapped_triples, *held.values()]
        scores = RankBasedEvaluator().evaluate(model, held[name], 256, use_tqdm=False, additional_filter_triples=known)
        return scores.get_metric("mrr")

    spent, epochs, best = 0.0, 0, (-1.0, 0, None)
    while spent < seconds:
        began, epochs = time.process_time(), epochs + EPOCHS_AT_ONCE
        loop.train(train, epochs, BATCH, continue_training=epochs > EPOCHS_AT_ONCE, use_tqdm=False, pin_memory=False)
        spent += time.process_time() - began
        if (valid := mrr("valid")) > best[0]:
            best = valid, epochs, copy.deepcopy(model.state_dict())
    model.load_state_dict(best[2])
    print(f"PyKEEN's ComplEx: MRR {mrr(split):.3f} at epoch {best[1]} of {epochs}; {spent:.0f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]))
