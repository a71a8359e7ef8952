"""What an engine proposes for one property: votes for values, and estimates of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Column, Floats
from graphmend.graph_schema.model.decision import Method
from graphmend.graph_schema.model.schema import ValueType
from graphmend.rule_miner.matching.expectation import Votes

VOTES = {
    "cell": pl.Int32,
    "voter": pl.Int16,
    "value": pl.Null,
    "count": pl.Float32,
    "total": pl.Float32,
    "donor": pl.Int32,
}


class Voter(Struct, frozen=True):
    name: str
    """It completes the sentence "The value comes from ..."."""
    method: Method = Method.MODEL
    rule: str | None = None
    is_copy: bool = False
    is_binding: bool = False
    donor_label: str = ""
    is_model: bool = False
    """Its shares are chances already."""
    only_explains: bool = False
    """It tells where another voter's value came from, and is no evidence itself."""
    unstored_rule: str | None = None
    """The text of `rule`, if that is too weak to be among the mined rules."""
    dependency: str | None = None
    """The text of the dependency that it reads, which `name` leaves out."""
    counts_rows: bool = False
    """Each of its votes is a row, so a reason can say how many agree."""

    @property
    def title(self) -> str:
        """No other voter of its property has the same."""
        return f"{self.name} {self.dependency}" if self.dependency else self.name


@dataclass(frozen=True)
class Proposals:
    voters: list[Voter]
    votes: pl.DataFrame
    """`cell` (as `Asked` numbers them), `voter`, `value`, `count`, `total` and `donor`."""
    estimates: pl.DataFrame
    """For a quantity. shape: (cells, estimators)"""

    @classmethod
    def of(
        cls, value_type: ValueType, answers: Sequence[tuple[Voter, list[Votes]]], estimates: dict[str, Floats]
    ) -> "Proposals":
        nothing = pl.DataFrame(schema={**VOTES, "value": value_type.dtype})
        votes = [nothing, *(_frame(index, votes) for index, (_, votes) in enumerate(answers) if votes)]
        return cls([voter for voter, _ in answers], pl.concat(votes, rechunk=False), pl.DataFrame(estimates))

    @classmethod
    def joined(cls, parts: Sequence["Proposals"]) -> "Proposals":
        voters: list[Voter] = []
        votes = []
        for part in parts:
            votes.append(part.votes.with_columns(part.votes["voter"] + len(voters)))
            voters += part.voters
        estimates = pl.DataFrame([column for part in parts for column in part.estimates])
        return cls(voters, pl.concat(votes, rechunk=False), estimates)

    @classmethod
    def in_turn(cls, parts: Sequence[tuple["Proposals", int]]) -> "Proposals":
        """The same voters' votes for several runs of cells, each with its length. The cells are numbered through."""
        starts = np.cumsum([0, *(cells for _, cells in parts)]).tolist()
        votes = (
            part.votes.with_columns(pl.col("cell") + start) for (part, _), start in zip(parts, starts, strict=False)
        )
        return replace(parts[0][0], votes=pl.concat(votes))

    def with_estimates(self, estimates: dict[str, Floats]) -> "Proposals":
        return replace(self, estimates=pl.DataFrame(estimates))

    def of_cells(self, start: int, stop: int) -> "Proposals":
        """They are numbered from 0 again."""
        votes = self.votes.filter(pl.col("cell").is_between(start, stop, closed="left"))
        return Proposals(self.voters, votes.with_columns(pl.col("cell") - start), self.estimates[start:stop])


def _frame(voter: int, parts: list[Votes]) -> pl.DataFrame:
    def joined(name: str, dtype: type) -> Floats:
        return np.concatenate([getattr(votes, name) for votes in parts], dtype=dtype, casting="unsafe")

    cells, first = joined("cells", np.int32), parts[0].values
    if all(votes.values.domain is first.domain for votes in parts):
        values = Column(np.concatenate([votes.values.codes for votes in parts]), first.domain).series()
    else:
        values = pl.concat(votes.values.series() for votes in parts)
    tallies = joined("tallies", np.float32), joined("total", np.float32), joined("donors", np.int32)
    return pl.DataFrame(dict(zip(VOTES, [cells, np.full(len(cells), voter, np.int16), values, *tallies], strict=True)))
