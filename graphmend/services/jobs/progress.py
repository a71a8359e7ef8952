"""How the stages tell an interface what they are doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """Shows nothing. Interfaces override `stage`."""

    @contextmanager
    def stage(self, name: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
        """Give the function that the stage calls, from any thread, after each of its steps."""
        yield lambda: None


SILENT = Progress()
