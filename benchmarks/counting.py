"""What counting the mined rules by Cypher costs beside the search, and whether it gives the counts from memory.

python -m benchmarks.counting flights-337k      an input of inputs.py, or a folder of tables
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.inputs import INPUTS, write
from graphmend.graph_schema.model.config import Config
from graphmend.services.jobs.check import temporary_store
from graphmend.services.jobs.reading import prepare_graph
from graphmend.services.jobs.rule_search import counted_in_store, mine_rules


def main(source: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = write(INPUTS[source](), Path(scratch)) if source in INPUTS else source
        with temporary_store([str(folder)], Config()) as store:
            prepared, started = prepare_graph(store), time.process_time()
            rules, searched = mine_rules(prepared, []).rules, time.process_time()
            counted = counted_in_store(store, prepared, rules)
            print(f"CPU seconds: {searched - started:.1f} to search, {time.process_time() - searched:.1f} to count")
            print(f"{len(set(rules) & set(counted))} of {len(rules)} rules have the same counts")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "flights-337k")
