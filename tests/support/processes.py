"""Commands in processes of their own, which can be limited and killed."""

import resource
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
MEASURING = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*arguments):
    return [sys.executable, "-m", "graphmend", *map(str, arguments)]


def limited(kind, limit, *arguments):
    """Run a command as under `ulimit`."""

    def lower():
        resource.setrlimit(kind, (limit, limit))

    return subprocess.run(command(*arguments), cwd=ROOT, preexec_fn=lower, capture_output=True, text=True)


def peak_megabytes(*arguments):
    """A small process starts the command, since Linux counts a parent's memory in the peak of its child."""
    peak = int(subprocess.check_output([sys.executable, "-c", MEASURING, *command(*arguments)], cwd=ROOT))
    return peak / 2 ** (20 if sys.platform == "darwin" else 10)
