"""Tables whose rows are what several sources say about the same things. Each source counts by its record.

Its record is how it does where nearly all agree, and on the things that a person has checked. Sources that copy each
other share one source's weight in what is learned (Dong, Berti-Equille and Srivastava, "Integrating Conflicting Data:
The Role of Source Dependence", PVLDB 2, 2009).
"""

import re
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from graphmend.graph_schema.columns.coded import Floats, Mask, count_in, distinct, group_ids, ranks_within, sum_by
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.imputer.errors.case import Case, distinct_texts, texts_at
from graphmend.imputer.errors.keys import KeySearch
from graphmend.imputer.errors.likeness import in_usual_form, shapes_of
from graphmend.imputer.errors.witnesses import GroupWitness
from graphmend.rule_miner.patterns.terms import Term

LEAST_SOURCES, MOST_SOURCES, LEAST_ROWS_EACH = 3, 500, 8
ONCE_EACH = 0.95
"""The share of rows that are their source's only one about their subject."""
LEAST_AGREEMENT, OVER_CHANCE, DISPUTED_BELOW = 0.2, 8, 0.85
"""Of two rows about one subject, on a property that they both claim."""
SETTLED_FROM = 0.7
"""A value with this share of the sources is taken as right, to judge the others by."""
SHARPNESS, USUAL_FORM, FIRST_HAND = 2.0, 0.6, 2.0
"""Before anything is checked, a value's score has these parts: the log of its sources' records, the log of how usual
its form is, and whether a source with a good record is named in the subject's key, as a maker is in a product's."""
GOOD_RECORD = 2.0
"""In log odds."""
NONE_RIGHT = 0.1
"""The votes, in sources with a middling record, for a value that none of them gives."""
COPYING = 8
"""Sources count as copies by this power of how often they agree."""
TRUST_SPREAD, TRUST_SPREAD_BY_PROPERTY = 2.0, 1.0
"""The prior on how far checked rows move a source's weight."""
MOST_WAYS = 4


class Claims(NamedTuple):
    subject: Field
    source: Field
    fields: list[Field]


def find_claims(case: Case, search: KeySearch) -> Claims | None:
    """All that varies must be a claim. Else the rows are rather visits or years, between which values do change."""
    profile, graph = case.context.profile, case.cleaned
    varying = [f for f in search.fields if 1 < profile[f].distinct < ONCE_EACH * profile[f].known]
    for term, agreements in search.singles.items():
        is_claim = agreements.share >= np.maximum(LEAST_AGREEMENT, np.minimum(OVER_CHANCE * search.chance, 0.95))
        others = [field for field in varying if not is_claim[search.fields.index(field)]]
        if term.path or term.part or len(others) != 1 or not _is_source(case, others[0], term.field):
            continue
        fields = [field for field in varying if field not in (others[0], term.field)]
        shares = agreements.share[[search.fields.index(field) for field in fields]]
        if (shares < DISPUTED_BELOW).any() and graph.size(term.root) >= LEAST_SOURCES * profile[term.field].distinct:
            return Claims(term.field, others[0], fields)
    return None


def _is_source(case: Case, source: Field, subject: Field) -> bool:
    described, column = case.context.profile[source], case.cleaned.column(source)
    if not LEAST_SOURCES <= described.distinct <= min(MOST_SOURCES, described.known / LEAST_ROWS_EACH):
        return False
    # Names that differ only in their digits are periods or repeats.
    is_named = described.type is ValueType.TEXT and (
        2 * distinct_texts(column).str.replace_all(r"\d", "").n_unique() > described.distinct
    )
    pairs = group_ids([column.codes, case.cleaned.column(subject).codes], len(column.codes))
    is_once = (count_in(pairs, pairs) == 1).mean() >= ONCE_EACH
    return bool(is_once and (is_named or case.context.schema.identity_link(source)))


class Dispute:
    """An item is one property of one subject, and an option is a value that is claimed for an item."""

    def __init__(self, case: Case, claims: Claims) -> None:
        self._case, self._claims = case, claims
        subjects, sources = (case.observed.column(field) for field in (claims.subject, claims.source))
        said = pl.concat([self._said(field, case.corrected.get(field)) for field in claims.fields])
        rows = said["position"].to_numpy()
        said = said.with_columns(subject=subjects.codes[rows], source=sources.codes[rows]).filter(
            pl.col("subject") >= 0
        )
        self._said_by_cell = said = said.with_columns(item=pl.struct("place", "subject").rank("dense").cast(int) - 1)
        texts = said["text"].rank("dense").cast(pl.Int64).to_numpy()
        first, self._option = distinct(group_ids([said["item"].to_numpy(), texts], len(said)))
        self.options = said[first].with_columns(shape=shapes_of(said["text"][first]))
        self._item = self.options["item"].to_numpy()
        is_vote = (said["is_vote"] & (said["source"] >= 0)).to_numpy()
        by, size = said["source"].to_numpy()[is_vote], (len(first), len(sources.domain))
        self._votes = sparse.csr_array((np.ones(len(by)), (self._option[is_vote], by)), size)
        self._covers = sparse.csr_array((np.ones(len(by)), (said["item"].to_numpy()[is_vote], by)), size)
        self._is_checked = sum_by(self._option, said["is_checked"].to_numpy(), len(first)) > 0

    def chances(self) -> Floats:
        """That each option is right."""
        scores, first_hand = self._scores()
        if self._is_checked.any():
            scores = scores + self._learned(scores, first_hand)
        chances = self._softmax(scores)
        is_settled = sum_by(self._item, self._is_checked)[self._item] > 0
        return np.where(is_settled, np.where(self._is_checked, 0.999, 0.0), chances)

    def ways(self) -> dict[Field, tuple[pl.DataFrame, GroupWitness]]:
        """As `blame.with_chances` gives them."""
        chances, votes = self.chances(), self._votes.sum(axis=1)
        options = self.options.select("item", value="text", donor="position").with_columns(
            chance=chances, tally=votes, total=sum_by(self._item, votes)[self._item]
        )
        options = options.sort("item", "chance", descending=[False, True], maintain_order=True)
        options = options.filter(ranks_within(options["item"].to_numpy()) < MOST_WAYS)
        cells = self._said_by_cell.with_columns(doubt=1 - (pl.col("old") == pl.col("text")) * chances[self._option])
        cells = cells.filter(~pl.col("is_checked").any().over("place", "position"))
        ways = cells.join(options, on="item", maintain_order="left_right").filter(pl.col("value") != pl.col("old"))
        subject, source = self._claims.subject.name, self._claims.source.name
        counted = pl.format("{} of the {}", pl.col("tally").cast(int), pl.col("total").cast(int))
        ways = ways.with_columns(
            share=(pl.col("chance") / pl.col("doubt")).clip(0, 1),
            fault=pl.when(pl.col("value") == pl.col("text"))
            .then(pl.lit(Fault.STRAY_TEXT.value))
            .otherwise(pl.lit(Fault.OTHER_VALUE.value)),
            source=counted
            + pl.lit(f" rows with this {subject} have the proposed value. Each {source} counts by its record."),
            is_firm=True,
            witness=pl.lit(0, pl.Int64),
            donor_label=pl.lit(self._claims.subject.label),
        )
        return {
            field: (ways.filter(place=place), GroupWitness(field, (Term.own(self._claims.subject),)))
            for place, field in enumerate(self._claims.fields)
        }

    def _said(self, field: Field, corrections: pl.DataFrame | None) -> pl.DataFrame:
        """What each cell holds. A corrected one also still tells what its source said."""
        column = self._case.observed.column(field)
        cells = np.flatnonzero(column.known)
        is_checked = np.isin(cells, corrections["position"].to_numpy() if corrections is not None else [])
        is_vote = self._case.is_voter(field)[cells] & ~is_checked
        said = pl.DataFrame(
            {"position": cells, "text": texts_at(column, cells), "is_vote": is_vote, "is_checked": is_checked}
        )
        if corrections is not None:
            before = corrections.drop_nulls("old").select("position", text="old", is_vote=True, is_checked=False)
            said = pl.concat([said, before])
        return said.with_columns(old="text", text=in_usual_form(said["text"]), place=self._claims.fields.index(field))

    def _scores(self) -> tuple[Floats, Mask]:
        """And whether each option is first hand."""
        votes = self._votes.sum(axis=1)
        shares = votes / np.maximum(sum_by(self._item, votes)[self._item], 1)
        is_settled = sum_by(self._item, shares >= SETTLED_FROM, len(votes)) > 0
        missed = self._votes.T @ (is_settled[self._item] & (shares < SETTLED_FROM))
        errs = (missed + 1 / 2) / (self._covers.T @ is_settled + 5)
        records = np.maximum(np.log((1 - errs) / errs), 0.1)
        forms = self.options.with_columns(votes=votes + 1e-3).select(
            pl.sum("votes").over("place", "shape") / pl.sum("votes").over("place")
        )
        usual = forms.select(pl.first() / pl.first().max()).to_series().to_numpy()
        weight = self._votes @ (records / np.median(records))
        first_hand = (self._votes * self._is_named()) @ (records >= GOOD_RECORD) > 0
        scores = SHARPNESS * np.log(weight + 1e-3) + USUAL_FORM * np.log(usual) + FIRST_HAND * first_hand
        return scores, first_hand

    def _is_named(self) -> sparse.csr_array:
        """Whether each source's name is a word of the key of each option's subject."""
        names, keys = (
            distinct_texts(self._case.observed.column(f)) for f in (self._claims.source, self._claims.subject)
        )
        places = {name.casefold(): place for place, name in enumerate(names)}
        named = [
            (at, places[w])
            for at, key in enumerate(keys)
            for w in re.findall(r"[^\W_]+", key.casefold())
            if w in places
        ]
        by_subject = sparse.csr_array(
            (np.ones(len(named)), np.array(named, int).reshape(-1, 2).T), (len(keys), len(names))
        )
        return by_subject[self.options["subject"].to_numpy()]

    def _learned(self, scores: Floats, first_hand: Mask) -> Floats:
        """A conditional logit on the checked items, with a weight for each source and for each of its properties."""
        from scipy.optimize import minimize

        shared = (self._covers.T @ self._covers).toarray()
        alike = (self._votes.T @ self._votes).toarray() / np.maximum(shared, 1)
        copies = (alike**COPYING * shared).sum(axis=1) / np.maximum(shared.diagonal(), 1)
        votes, places = self._votes * np.maximum(copies, 1) ** -0.5, self.options["place"].to_numpy()
        by_property = [TRUST_SPREAD_BY_PROPERTY * votes * (places == place)[:, None] for place in np.unique(places)]
        features = sparse.hstack(
            [TRUST_SPREAD * votes, *by_property, FIRST_HAND * sparse.csr_array(first_hand[:, None])], format="csr"
        )
        is_right: Mask = self._is_checked & (self._votes.sum(axis=1) > 0)
        rights = sum_by(self._item, is_right)[self._item]

        def loss(weights: Floats) -> tuple[float, Floats]:
            chances = self._softmax(scores + features @ weights)
            gradient = features.T @ (chances * rights - is_right) + weights
            return float(weights @ weights / 2 - np.log(chances[is_right]).sum()), gradient

        return np.asarray(features @ minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x)

    def _softmax(self, scores: Floats) -> Floats:
        likely = np.exp(np.clip(scores, -50, 50))
        return np.asarray(likely / (sum_by(self._item, likely)[self._item] + NONE_RIGHT))
