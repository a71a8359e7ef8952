"""Closeness in meaning, by a pretrained text encoder. Nothing is loaded unless the user names one."""

from functools import cache
from typing import Any

import numpy as np

from graphmend.graph_schema.columns.coded import Domain, sample
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.profile import is_code_name
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import Context
from graphmend.imputer.features.matrix import Matrix
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.evidence.words import text_terms
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes, tally
from graphmend.rule_miner.patterns.terms import Term

MOST_COLUMNS = 2
"""Encoding a column costs more than all else that GIG does."""
MOST_DONORS = 20_000
"""Each cell is compared with each donor."""
NEIGHBOURS = 10
"""Further ones would have next to no weight."""
SHARPNESS = 12.0
"""A neighbour's weight halves as its cosine falls by about 0.06."""
BATCH = 256
"""It bounds the memory of the encoder, and of the cosines."""
VOTES_OF_THE_SAME_TEXT = 50
"""So that a neighbour with a cosine of 0.7 still has about one vote."""
MOST_TOKENS = 64
"""The start of a text tells what it is about, and the encoder's time grows with the length."""


class MeaningSource(Source, frozen=True):
    term: Term
    encoder: str

    def votes(self, view: View) -> Votes:
        column = view.graph.column(self.field)
        texts = self.term.column(view.graph, np.arange(len(column.codes)))
        vectors = texts.domain.remember(self.encoder, lambda domain: _embed(self.encoder, domain))
        donors, asked = np.flatnonzero(column.known & texts.known), np.flatnonzero(texts.known[view.cells])
        donors, count = donors[sample(len(donors), MOST_DONORS)], min(NEIGHBOURS, len(donors))
        nearest, closeness = np.zeros((len(asked), count), np.int64), np.zeros((len(asked), count))
        for start in range(0, len(asked) if count else 0, BATCH):
            batch = slice(start, start + BATCH)
            cosines = vectors[texts.codes[view.cells[asked[batch]]]] @ vectors[texts.codes[donors]].T
            nearest[batch] = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
            closeness[batch] = np.take_along_axis(cosines, nearest[batch], axis=1)
        voters, weights = donors[nearest.ravel()], VOTES_OF_THE_SAME_TEXT * np.exp(SHARPNESS * (closeness.ravel() - 1))
        return tally(
            np.arange(len(view.cells)), np.repeat(asked, count), column.take(voters), voters, self.field.label, weights
        )


def meaning_sources(context: Context, field: Field) -> list[Source]:
    if (encoder := context.settings.text_encoder) is None:
        return []
    terms = [
        term
        for term in text_terms(context, field)
        if context.profile[term.field].kind in (Kind.TEXT, Kind.IDENTIFIER) and not is_code_name(term.name)
    ]
    return [
        MeaningSource(Voter(f"rows whose {term} is close in meaning"), field, term, encoder)
        for term in terms[:MOST_COLUMNS]
    ]


@cache
def _load(name: str) -> tuple[Any, Any]:
    import transformers

    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        model = transformers.AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False), model.eval()
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the text encoder {name}: {str(error).splitlines()[0]} "
            "Give the hub name or folder of a model with safetensors weights."
        ) from error


def _embed(name: str, domain: Domain) -> Matrix:
    """The mean of the tokens' states, of length one. Texts of like length share a batch, which saves padding."""
    import torch

    tokenizer, model = _load(name)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    vectors = np.zeros((len(domain), model.config.hidden_size), np.float32)
    for batch in np.array_split(np.argsort([len(text) for text in domain.texts]), len(domain) // BATCH + 1):
        tokens = tokenizer(
            [domain.texts[i] for i in batch], padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        ).to(model.device)
        with torch.no_grad():
            states = model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
        vectors[batch] = torch.nn.functional.normalize(states.sum(dim=1)).cpu().numpy()
    return vectors
