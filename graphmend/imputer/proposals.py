"""What an engine proposes for one property: votes for values, and estimates of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.decision import Method


class Voter(Struct, frozen=True):
    name: str
    """It completes the sentence "The value comes from ...", and differs from that of the property's other voters."""
    method: Method = Method.MODEL
    rule: str | None = None
    is_copy: bool = False
    donor_label: str = ""


@dataclass(frozen=True)
class Proposals:
    voters: list[Voter]
    votes: pl.DataFrame
    """`cell` (as the target numbers them), `voter`, `value`, `count`, `total` and `donor`."""
    estimates: pl.DataFrame
    """For each cell of a quantity: a column for each estimator."""

    @classmethod
    def joined(cls, parts: Sequence["Proposals"]) -> "Proposals":
        voters: list[Voter] = []
        votes = []
        for part in parts:
            votes.append(part.votes.with_columns(pl.col("voter") + len(voters)))
            voters += part.voters
        return cls(voters, pl.concat(votes), pl.DataFrame([column for part in parts for column in part.estimates]))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "voters.json").write_bytes(msgspec.json.encode(self.voters))
        self.votes.write_ipc(folder / "votes.arrow")
        self.estimates.write_ipc(folder / "estimates.arrow")

    @classmethod
    def open(cls, folder: Path) -> "Proposals":
        voters = msgspec.json.decode((folder / "voters.json").read_bytes(), type=list[Voter])
        return cls(voters, pl.read_ipc(folder / "votes.arrow"), pl.read_ipc(folder / "estimates.arrow"))


def no_votes(dtype: pl.DataType) -> pl.DataFrame:
    counts = dict.fromkeys(("count", "total"), pl.Float32())
    return pl.DataFrame(schema={"cell": pl.Int32(), "voter": pl.Int16(), "value": dtype, **counts, "donor": pl.Int32()})
