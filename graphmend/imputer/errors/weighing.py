"""The odds of each way in which a property's cells may be wrong.

A candidate counts by two things together: how likely the witnesses make it, and how likely the cell's text is as a
slip of it. Against that stands how likely the text is if it is right.
"""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats, Mask, sum_by
from graphmend.graph_schema.model.repair import Fault
from graphmend.imputer.errors.exceptions import Rates, rates_of
from graphmend.imputer.errors.hearing import Hearing
from graphmend.imputer.errors.hunches.hunch import BY_PROGRAM
from graphmend.imputer.errors.misreadings import shares_of, with_slips

UNSEEN = 1e-6
"""The chance of any one value that the column does not have yet."""
LEAST_WRONG = 0.2
"""The share of exceptions that look like a slip and are one, however alike the column's right values are."""
SHOWS_BELOW = 0.25
"""A slip shows that a column has errors if it is right less often than this."""
BY_HAND = (Fault.TYPO, Fault.CASE, Fault.SCALE, Fault.OUTLIER, Fault.MISPLACED)
"""Whoever makes these makes other mistakes too. A program that garbles text does not."""
CLOSE, IF_CLOSE = 0.02, 0.03
"""A wrong quantity seldom has so small a share of the column between it and the right one. Its odds fall so."""
LEAST_EXCEPTIONS, ONE_SIDED, NEAR_ON_AVERAGE = 10, 0.8, 0.2
"""Values drawn at random fall on both sides of the right one, and a third of the column away."""
IF_FAR_OFF = 0.05
LUCK = 3
"""In standard errors."""
EVIDENCE = ("fault", "source", "witness", "tally", "total", "donor", "donor_label")
OF_HUNCHES = pl.Schema({"alone": pl.Float64(), "is_firm": pl.Boolean(), "source": pl.String()})
"""What only hunches say of a way."""


class Weighing:
    """shape: (candidates) for what is read from `named`, and (cells) for the rest."""

    def __init__(self, hearing: Hearing, hunches: pl.DataFrame) -> None:
        case, field = hearing.case, hearing.field
        self.hearing, self.hunches, self._size = hearing, hunches, len(hearing.known)
        self._is_accused = hearing.is_accused.copy()
        # A placeholder is as wrong whatever the witnesses say. They only tell what it stands for.
        self._is_accused[hunches.filter(fault=Fault.PLACEHOLDER)["position"].to_numpy()] = False
        self._cells = np.union1d(np.flatnonzero(self._is_accused), hunches["position"].to_numpy())
        self._named = named = with_slips(case, field, hearing.candidates(self._cells))
        self._at, counts = named["position"].to_numpy(), case.counts(field)
        others = np.append(counts, 0)[case.observed.column(field).codes] - case.is_voter(field)
        self._seen: Floats = others / max(counts.sum(), 1)
        """The share of the column's other cells that hold each cell's value."""
        self._usual = shares_of(case, field, named["value"])
        """The same for each candidate."""
        self._likely = named["share"].to_numpy() * hearing.reliability[self._at] * self._plausibility()
        lift = pl.max_horizontal("lift", 1)
        is_slip = (pl.col("despite") < SHOWS_BELOW * lift) & (pl.col("chance") * lift > self._seen[self._at])
        self._is_slip: Mask = self._by_cell(named.select(is_slip & (pl.col("share") > 1 / 2))[:, 0].to_numpy()) > 0
        self._rates = self._exception_rates()

    def ways(self) -> pl.DataFrame:
        """A row for each cell and `value`, which is null for any other than those named, with its `fault` and `odds`.

        `alone` is the part of the odds that needs no witness, and a fault that `is_firm` is one wherever it occurs.
        """
        by_witnesses = self._by_witnesses()
        parts = self._with_hunches(by_witnesses) if len(self.hunches) else [by_witnesses, OF_HUNCHES.to_frame()]
        every = pl.concat(parts, how="diagonal").sort("odds", "value", descending=True)
        return (
            every.group_by("position", "value", maintain_order=True)
            .agg(pl.max("odds"), pl.max("alone").fill_null(0), pl.any("is_firm"), pl.col(EVIDENCE).drop_nulls().first())
            .with_columns(pl.col("fault").fill_null(Fault.OTHER_VALUE.value))
        )

    def _with_hunches(self, by_witnesses: pl.DataFrame) -> list[pl.DataFrame]:
        hunches = self._hunches_as_heard()
        valued = hunches.filter(pl.col("value").is_not_null())
        # What a program has plainly done to a text leaves no need to explain it as a slip of something else.
        is_plain = valued.select(pl.col("alone") * pl.col("is_firm"))[:, 0].to_numpy()
        explained = sum_by(valued["position"].to_numpy(), is_plain, self._size)
        by_witnesses = by_witnesses.with_columns(
            pl.col("odds") / (1 + explained[by_witnesses["position"].to_numpy()]) ** 2
        )
        # A hunch without a value adds to all the ways in which the cell may be wrong.
        general = hunches.filter(pl.col("value").is_null()).sort("odds", descending=True, maintain_order=True)
        part = pl.col("wrong") / pl.sum("wrong").over("position")
        spread = by_witnesses.join(general.unique("position", keep="first"), on="position", suffix="_of_hunch")
        spread = spread.with_columns(
            odds=pl.col("odds_of_hunch") * part,
            alone=pl.col("alone") * part,
            fault=pl.coalesce("fault", "fault_of_hunch"),
        )
        return [by_witnesses, spread, valued]

    def _exception_rates(self) -> Rates:
        hearing, case, field = self.hearing, self.hearing.case, self.hearing.field
        at, odds = self.hunches["position"].to_numpy(), self.hunches["odds"].to_numpy()
        is_by_hand = self.hunches["fault"].is_in([*BY_HAND, Fault.PLACEHOLDER, Fault.DANGLING]).to_numpy()
        is_odd, is_odd_by_hand = (sum_by(at, weights, self._size) > 1 for weights in (odds, odds * is_by_hand))
        shows = hearing.is_exception & (is_odd_by_hand | (self._is_slip & ~is_odd))
        slips = max(int(shows.sum()), case.known_errors(field, *BY_HAND))
        return rates_of(
            hearing,
            hearing.is_exception & ~self._is_slip & ~is_odd,
            slips,
            case.known_errors_per_column(field.label, *BY_HAND),
            self._named.filter(pl.col("share") > 1 / 2)["value"].n_unique(),
        )

    def _by_witnesses(self) -> pl.DataFrame:
        """`wrong` is the chance that the candidate is right and the cell holds what it does."""
        hearing, named, at, seen, rates = self.hearing, self._named, self._at, self._seen, self._rates
        share, chance, lift, despite = (named[name].to_numpy() for name in ("share", "chance", "lift", "despite"))
        faults = named["fault"].fill_null("").rank("dense").to_numpy()
        alike = sum_by(faults.astype(np.int64), share * hearing.is_exception[at])[faults]
        slip_rate = (alike + 1 / 2) / max(hearing.has_votes.sum(), 1)
        by_slip = slip_rate * np.minimum(chance * lift, 1) * np.maximum(1 - despite, LEAST_WRONG)
        as_other = (seen[at] + UNSEEN) / np.maximum(1 - self._usual, CLOSE)
        by_other = rates.errors[at] * as_other * np.where(self._is_close(), IF_CLOSE, 1)
        # In a large group the same slip is made more than once, and those cells do not vouch for each other.
        repeats = self._by_cell(share * by_slip) * self._is_slip
        support = (
            hearing.support
            - repeats
            - LUCK * np.sqrt(repeats * (hearing.weights / np.maximum(hearing.totals, 1)).sum(axis=0))
        )
        as_fact = rates.facts[at] * (as_other - seen[at] - UNSEEN) + (slip_rate + rates.facts[at]) * chance * despite
        right = np.maximum(support, 0) + rates.facts * (seen + UNSEEN) + self._by_cell(share * as_fact)

        cells = self._cells
        unnamed = (1 - hearing.reliability[cells]) * np.maximum(rates.errors[cells], UNSEEN) * (seen[cells] + UNSEEN)
        fault = pl.when(pl.Series(by_slip > by_other)).then("fault")
        named = named.with_columns(wrong=self._likely * (by_slip + by_other), fault=fault)
        ways = pl.concat([named, pl.DataFrame({"position": cells, "wrong": unnamed})], how="diagonal")
        return ways.with_columns(odds=pl.col("wrong") * (self._is_accused / right)[ways["position"].to_numpy()])

    def _hunches_as_heard(self) -> pl.DataFrame:
        """The witnesses make the cell's own value, and the hunch's, more or less likely than they are in general."""
        facts, least = self._rates.facts, 1 / self._size
        own_lift = facts + self.hearing.support / np.maximum(self._seen, least)
        voted = self._named.select("position", "value", votes=pl.Series(self._likely / np.maximum(self._usual, least)))
        hunches = self.hunches.join(voted, on=["position", "value"], how="left", maintain_order="left")
        at, votes = hunches["position"].to_numpy(), hunches["votes"].fill_null(0).to_numpy()
        # A value that no witness names loses to one that they name, and that the text is a slip of.
        lift = np.where(hunches["value"].is_null(), 1, votes + facts[at] * np.where(self._is_slip[at], facts[at], 1))
        heard = pl.col("odds") * np.maximum(lift / own_lift[at], hunches["firmness"].to_numpy())
        heard = pl.when(fault=Fault.PLACEHOLDER.value).then("odds").otherwise(heard)
        return hunches.with_columns(
            odds=heard, alone=pl.min_horizontal("odds", heard), is_firm=pl.col("firmness") >= BY_PROGRAM
        )

    def _plausibility(self) -> Floats:
        """A formula with a wrong term gives a number that the column would never hold."""
        case, field = self.hearing.case, self.hearing.field
        numbers = case.cleaned.column(field).numbers if case.context.profile[field].kind.is_quantity else np.zeros(0)
        if not np.isfinite(numbers).any():
            return np.ones(len(self._named))
        low, high = np.nanquantile(numbers, [0.01, 0.99])
        named = self._named["value"].cast(pl.Float64).to_numpy()
        return np.where((np.abs(named - (low + high) / 2) > 2 * (high - low)) & (self._usual == 0), IF_FAR_OFF, 1.0)

    def _is_close(self) -> Mask:
        """Or one of many exceptions that stay near, or on one side, as ends do of their starts."""
        case, field, named = self.hearing.case, self.hearing.field, self._named
        described = case.context.profile[field]
        if not (described.is_continuous or described.type.is_time) or named.is_empty():
            return np.zeros(len(named), bool)
        values, counts = case.observed.column(field).domain.values, case.counts(field)
        below = np.append(0, np.cumsum(counts)) / max(counts.sum(), 1)
        old, new = (values.search_sorted(described.type.from_text(named[name])).to_numpy() for name in ("old", "value"))
        is_plain = named["fault"].is_null().to_numpy() & self.hearing.is_exception[self._at]
        apart = below[old] - below[new]
        is_no_draw = is_plain.sum() >= LEAST_EXCEPTIONS and (
            abs(np.sign(apart[is_plain]).mean()) > ONE_SIDED or np.abs(apart[is_plain]).mean() < NEAR_ON_AVERAGE
        )
        return np.asarray((np.abs(apart) < CLOSE) | is_no_draw)

    def _by_cell(self, of_candidates: Floats | Mask) -> Floats:
        return sum_by(self._at, of_candidates, self._size)
