"""Draw completed copies with miceforest: python miceforest_peer.py IN OUT DRAWS

`IN` holds many tables, told apart by `table`. It imports nothing of graphmend's, so it runs in the peer's own
environment.
"""

import sys

import miceforest
import pandas as pd

ITERATIONS = 2
"""As in its README."""


def main(source: str, target: str, draws: int) -> None:
    copies = []
    for number, table in pd.read_csv(source).groupby("table"):
        holed = table.drop(columns=["table", "row"]).reset_index(drop=True)
        kernel = miceforest.ImputationKernel(holed, num_datasets=draws, random_state=int(number) + 1)
        kernel.mice(ITERATIONS, num_threads=1)
        copies += [kernel.complete_data(draw).assign(table=number, draw=draw) for draw in range(draws)]
    pd.concat(copies).to_csv(target, index=False)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
