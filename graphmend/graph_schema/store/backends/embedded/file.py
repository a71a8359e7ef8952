"""The embedded store's file: locked from opening to closing, recovered after a kill, and in the present format."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from graphmend.graph_schema.errors import StoreError, StoreUnavailableError
from graphmend.graph_schema.locks import FileLock, LockBusyError
from graphmend.graph_schema.store.backends.embedded.database import IN_USE, Database, shortage
from graphmend.graph_schema.store.backends.embedded.own_tables import CHANGE_COLUMNS, JOURNAL_EDGES
from graphmend.graph_schema.store.backends.embedded.paths import draft_of, lock_of, logs_of, remove_database
from graphmend.graph_schema.store.base import FORMAT

MIGRATIONS = {
    2: [f"ALTER TABLE Imputation ADD {column}" for column in ("blank STRING", "cause STRING", "donor_labels STRING[]")]
    + [f"ALTER TABLE Imputation ADD {column} STRING" for column in ("fingerprint", "flag")]
    + [f"ALTER TABLE CleaningRun ADD {column} STRING" for column in ("config", "columns")]
    + [f"ALTER TABLE GraphmendStore ADD {column}" for column in ("revision INT64", "set_aside STRING")]
    + [f"CREATE NODE TABLE GraphmendChange({CHANGE_COLUMNS}, PRIMARY KEY(id))"]
    + [f"ALTER TABLE {edge} ADD FROM GraphmendChange TO {end}" for edge, end in JOURNAL_EDGES.items()]
}
"""What brings a store to each format from the one before."""
DRAFT_ROOM = 4
"""In times the file's size."""


class StoreFile:
    """Ladybug's own lock is not enough: its readers take none, and its writer loses it at each reopening."""

    def __init__(self, location: str, *, read_only: bool) -> None:
        self._location, self._read_only = location, read_only
        self._path = self._opened_path = Path(location).resolve()
        self._lock = FileLock(lock_of(self._path), IN_USE.format(location))
        self._database: Database | None = None
        self._may_draft = self._is_closed = False
        self._unguarded: tuple[int, int] | None = None
        """The file's version, for a reader that could get no lock."""
        with ExitStack() as stack:
            stack.callback(self._lock.release)
            self._lock.acquire(shared=read_only)
            self.is_new = not self._path.exists()
            stack.callback(self._disconnect)
            if read_only:
                self._open_to_read(stack)
            else:
                self._open_to_write()
            self._closing = stack.pop_all()

    def close(self) -> None:
        self._is_closed = True
        self._closing.close()

    def discard(self) -> None:
        self._disconnect()
        remove_database(self._path)

    def reopen(self) -> None:
        self._connect(self._opened_path, read_only=self._read_only)

    def execute(self, statement: str, parameters: dict[str, object] | None = None) -> Any:
        if self._is_closed:
            raise StoreError(f"The store {self._location} has been closed.")
        if self._database is None or self._database.is_broken:  # the review page goes on after a failed write
            self.reopen()
        assert self._database
        try:
            return self._database.execute(statement, parameters)
        finally:
            self._check_unchanged()

    def read_frame(self, statement: str, parameters: dict[str, object] | None = None) -> pl.DataFrame:
        return pl.DataFrame(self.execute(statement, parameters).get_as_arrow(chunk_size=100_000))

    def forget_plans(self) -> None:
        if self._database:
            self._database.forget_plans()

    @contextmanager
    def drafting(self) -> Iterator[None]:
        """After a `start_draft` in the block, changes go to a copy, which takes the file's place at the block's end."""
        if self._may_draft:
            yield
            return
        self._may_draft, draft = True, draft_of(self._path)
        try:
            yield
            if self._opened_path == draft:
                self._settle()
                draft.replace(self._path)
        finally:
            self._may_draft = False
            if self._opened_path == draft:
                self._disconnect()
                self._opened_path = self._path
                remove_database(draft)

    def can_draft(self, most_bytes: float) -> bool:
        """Whether there is a draft, or else the file is no larger and its disk has room for one that grows."""
        size = self._path.stat().st_size
        fits = size <= most_bytes and DRAFT_ROOM * size < shutil.disk_usage(self._path.parent).free
        return not self._read_only and (fits or self._opened_path != self._path)

    def start_draft(self) -> None:
        if self._may_draft and self._opened_path == self._path:
            self._settle()
            self._opened_path = draft_of(self._path)
            self._copy(self._path, self._opened_path)
            self.reopen()

    def _open_to_write(self) -> None:
        if draft_of(self._path).exists():
            remove_database(draft_of(self._path))
        self._connect(self._path)
        self._migrate()

    def _open_to_read(self, stack: ExitStack) -> None:
        """Only a writer can recover or migrate, so a reader becomes one for that long, or else mends a copy."""
        if self._opens_as_it_is():
            return
        self._lock.release()
        try:
            StoreFile(self._location, read_only=False).close()
        except StoreError as error:  # it is read-only, its disk is full, or another reader was quicker
            if isinstance(error, StoreUnavailableError) and not isinstance(error, LockBusyError):
                raise
        self._lock.acquire(shared=True)
        if self._opens_as_it_is():
            return
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(self._disconnect)
        for path in (self._path, *logs_of(self._path)):
            self._copy(path, folder / path.name)
            (folder / path.name).chmod(0o600)
        self._connect(folder / self._path.name)
        self._migrate()
        self.reopen()

    def _opens_as_it_is(self) -> bool:
        self._unguarded = None if self._lock.is_held else self._version()
        if not logs_of(self._path):
            self._connect(self._path, read_only=True)
            if self._stored_format() >= FORMAT:
                return True
            self._disconnect()
        return False

    def _stored_format(self) -> int:
        if ["GraphmendStore"] not in self.execute("CALL show_tables() RETURN name").get_all():
            return FORMAT
        found = self.execute("MATCH (s:GraphmendStore {id: 'store'}) RETURN s.format").get_all()
        return int(found[0][0]) if found else FORMAT

    def _migrate(self) -> None:
        for reached in range(self._stored_format() + 1, FORMAT + 1):
            self.execute("BEGIN TRANSACTION")
            for statement in MIGRATIONS[reached]:
                self.execute(statement)
            self.execute("MATCH (s:GraphmendStore {id: 'store'}) SET s.format = $reached", {"reached": reached})
            self.execute("COMMIT")

    def _connect(self, path: Path, *, read_only: bool = False) -> None:
        self._disconnect()
        self._opened_path = path
        self._database = Database(path, self._location, read_only=read_only)

    def _disconnect(self) -> None:
        database, self._database = self._database, None
        if database:
            database.close()

    def _settle(self) -> None:
        """Leave all in the one file. Closing tries that too, but says nothing if it fails."""
        self.execute("CHECKPOINT")
        self._disconnect()

    def _copy(self, source: Path, copy: Path) -> None:
        try:
            shutil.copy(source, copy)
        except OSError as error:
            raise shortage(error, str(copy.parent)) or error from None

    def _version(self) -> tuple[int, int]:
        facts = self._path.stat()
        return facts.st_mtime_ns, facts.st_size

    def _check_unchanged(self) -> None:
        if self._unguarded and self._unguarded != self._version():
            raise StoreUnavailableError(f"Another process changed {self._location} while it was read. Try again.")
