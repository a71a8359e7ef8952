"""Readers share the embedded store, and a writer has it alone."""

import errno
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from graphmend.graph_schema import locks
from graphmend.graph_schema.errors import StoreError, StoreUnavailableError
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.backends.embedded import file as embedded_file
from graphmend.graph_schema.store.backends.embedded import store as embedded
from graphmend.graph_schema.store.backends.embedded.paths import lock_of
from tests.support.suggestions import suggest_sizes

COUNT = "MATCH (n:things) RETURN count(*)"


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.05)
    with open_store(str(tmp_path / "graph"), create=True) as store:
        suggest_sizes(store, 5)
    return tmp_path / "graph"


def is_refused(path, *, read_only):
    try:
        open_store(str(path), read_only=read_only).close()
    except StoreUnavailableError as error:
        return "in use by another process" in str(error)
    return False


def test_readers_share_it_and_keep_a_writer_out_until_the_last_has_gone(path):
    with open_store(str(path), read_only=True) as reader:
        assert not is_refused(path, read_only=True)
        assert is_refused(path, read_only=False)
        assert reader.run(COUNT) == [(5,)]
    assert not is_refused(path, read_only=False)
    assert list(path.parent.iterdir()) == [path]


def test_a_writer_keeps_out_readers_under_any_name(path):
    (link := path.with_name("link")).symlink_to(path)
    with open_store(str(path)):
        assert is_refused(path, read_only=True)
        assert is_refused(link, read_only=True)


@pytest.mark.parametrize("read_only", [False, True])
def test_it_stays_locked_while_it_is_reopened(path, monkeypatch, read_only):
    refusals = []

    def intruded_on(*arguments, **options):
        monkeypatch.setattr(embedded_file, "Database", database)
        refusals.append(is_refused(path, read_only=False))
        return database(*arguments, **options)

    with open_store(str(path), read_only=read_only) as store:
        database = embedded_file.Database
        monkeypatch.setattr(embedded_file, "Database", intruded_on)
        store.release_memory(embedded.KEPT_CELLS + 1)
        assert (refusals, store.run(COUNT)) == ([True], [(5,)])


def test_a_reader_that_can_make_no_lock_notices_a_writer(path, monkeypatch):
    def read_only_folder(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    with monkeypatch.context() as patch:
        patch.setattr(locks.FileLock, "_try", read_only_folder)
        reader = open_store(str(path), read_only=True)
    with reader:
        assert reader.run(COUNT) == [(5,)]
        with open_store(str(path)) as writer:
            writer.run("CREATE (:things {_row: 6})")
        with pytest.raises(StoreUnavailableError, match=r"changed .* while it was read"):
            reader.run(COUNT)


def test_a_file_that_is_no_store_is_not_called_busy_and_gets_no_litter(tmp_path):
    (path := tmp_path / "blocks.csv").write_text("a,b\n")
    with pytest.raises(StoreError, match="cannot be opened as a store"):
        open_store(str(path))
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "a,b\n")


def test_no_writer_meets_anyone_while_the_locks_file_comes_and_goes(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "PAUSE_SECONDS", 0)
    inside, met = [], []

    def take_turns(shared):
        for _ in range(150):
            lock = locks.FileLock(lock_of(tmp_path / "graph"), "busy")
            with suppress(locks.LockBusyError):
                lock.acquire(shared=shared)
                inside.append(shared)
                time.sleep(0.0002)
                met.append(tuple(inside))
                inside.remove(shared)
                lock.release()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(take_turns, [True, False] * 3))
    assert {holders for holders in met if False in holders} == {(False,)}


def test_a_lock_on_a_file_that_its_last_holder_has_just_removed_does_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.05)
    leaving, slow, quick = (locks.FileLock(tmp_path / "lock", "busy") for _ in range(3))
    leaving.acquire()

    def overtaken(descriptor, shared):
        monkeypatch.setattr(locks, "_lock", lock)
        leaving.release()
        quick.acquire()
        lock(descriptor, shared=shared)

    lock = locks._lock
    monkeypatch.setattr(locks, "_lock", overtaken)
    with pytest.raises(locks.LockBusyError):
        slow.acquire()
    quick.release()
