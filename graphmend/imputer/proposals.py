"""What an engine proposes for one property: votes for values, and estimates of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.decision import Method
from graphmend.graph_schema.schema import ValueType
from graphmend.imputer.memory import Models
from graphmend.rule_miner.columns import Floats
from graphmend.rule_miner.expectation import Votes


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


@dataclass(frozen=True)
class Proposals:
    voters: list[Voter]
    votes: pl.DataFrame
    """`cell` (as the target numbers them), `voter`, `value`, `count`, `total` and `donor`."""
    estimates: pl.DataFrame
    """For each cell of a quantity: a column for each estimator."""
    models: Models = field(default_factory=dict)

    @classmethod
    def of(
        cls, value_type: ValueType, answers: Sequence[tuple[Voter, list[Votes]]], estimates: dict[str, Floats]
    ) -> "Proposals":
        parts = [(index, votes) for index, (_, all_votes) in enumerate(answers) for votes in all_votes]

        def joined(name: str, dtype: type) -> Floats:
            return np.concatenate([np.zeros(0, dtype), *(getattr(votes, name).astype(dtype) for _, votes in parts)])

        votes = {
            "cell": joined("cells", np.int32),
            "voter": np.repeat([index for index, _ in parts], [len(votes.cells) for _, votes in parts]).astype(np.int16)
            if parts
            else np.zeros(0, np.int16),
            "value": pl.concat([pl.Series(dtype=value_type.dtype), *(votes.values.series() for _, votes in parts)]),
            "count": joined("tallies", np.float32),
            "total": joined("total", np.float32),
            "donor": joined("donors", np.int32),
        }
        return cls([voter for voter, _ in answers], pl.DataFrame(votes), pl.DataFrame(estimates))

    @classmethod
    def joined(cls, parts: Sequence["Proposals"]) -> "Proposals":
        voters: list[Voter] = []
        votes = []
        for part in parts:
            votes.append(part.votes.with_columns(pl.col("voter") + len(voters)))
            voters += part.voters
        estimates = pl.DataFrame([column for part in parts for column in part.estimates])
        return cls(
            voters, pl.concat(votes), estimates, {name: model for part in parts for name, model in part.models.items()}
        )

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "voters.msgpack").write_bytes(msgspec.msgpack.encode((self.voters, self.models)))
        self.votes.write_ipc(folder / "votes.arrow")
        self.estimates.write_ipc(folder / "estimates.arrow")

    @classmethod
    def open(cls, folder: Path) -> "Proposals":
        voters, models = msgspec.msgpack.decode(
            (folder / "voters.msgpack").read_bytes(), type=tuple[list[Voter], Models]
        )
        return cls(voters, pl.read_ipc(folder / "votes.arrow"), pl.read_ipc(folder / "estimates.arrow"), models)
