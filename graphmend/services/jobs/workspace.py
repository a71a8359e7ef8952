"""What the steps in one process share. A direct run has one for all its steps, and a queued job one for each."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from graphmend.graph_schema.store import Store, open_store
from graphmend.loaders.dataset import Dataset
from graphmend.loaders.locations import local_paths
from graphmend.loaders.sources import Source, stored_sources
from graphmend.services.jobs.output import OutputFolder
from graphmend.services.jobs.progress import Progress
from graphmend.services.jobs.request import Clean, Request

if TYPE_CHECKING:
    from graphmend.imputer.imputing import Imputing


class Workspace:
    """The output folder and the store are opened on first use, and stay open and locked until the block ends."""

    def __init__(
        self, request: Request, progress: Progress, dataset: Dataset | None = None, *, is_kept: bool = True
    ) -> None:
        self.request, self.progress = request, progress
        self.dataset = dataset
        """Tables that a Python program holds, in place of the request's sources."""
        self.is_kept = is_kept
        """Whether the store outlives the run, so that advice can name it."""
        self.sources: list[Source] | None = None
        """As they were read, which saves the export from reading them back from the store."""
        self.imputing: Imputing | None = None
        """Between the steps that use it, as it keeps much that they all compute."""
        self._store: Store | None = None
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._opened.__exit__(*error)

    @cached_property
    def output(self) -> OutputFolder | None:
        if not isinstance(request := self.request, Clean) or not request.out:
            return None
        folder = OutputFolder(Path(request.out), request.location, local_paths(request.sources))
        return self._opened.enter_context(folder)

    def read_sources(self) -> list[Source]:
        if self.sources is None:
            self.sources = stored_sources(self.store())
        return self.sources

    def store(self, *, create: bool = False) -> Store:
        if self._store is None:
            request, output = self.request, self.output  # a folder that cannot be written is refused first
            self._store = self._opened.enter_context(
                output.open_store()
                if output and create
                else open_store(request.location, create=create, read_only=request.is_dry)
            )
        return self._store
