"""Getting the benchmark datasets, and checking that they are the pinned files."""

import hashlib
from importlib.resources import files
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import msgspec
from msgspec import Struct

from graphmend.graph_schema.errors import InputError

ORIGIN = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 30


class Benchmark(Struct, frozen=True):
    paper: str
    about: str
    credit: str
    repository: str
    commit: str
    files: dict[str, str]
    """The SHA-256 of each path in the repository."""


def benchmarks() -> dict[str, Benchmark]:
    listed = files(__package__).joinpath("benchmarks.toml").read_bytes()
    return msgspec.toml.decode(listed, type=dict[str, Benchmark])


def find_benchmark(name: str) -> Benchmark:
    if name not in (known := benchmarks()):
        raise InputError(f"There is no dataset {name!r}. Use one of: {', '.join(known)}.")
    return known[name]


def find_copies(benchmark: Benchmark, folder: Path) -> list[Path]:
    """The dataset's files, at any depth in a folder."""
    found = []
    for path, checksum in benchmark.files.items():
        name = PurePosixPath(path).name
        copies = [copy for copy in sorted(folder.rglob(name)) if copy.is_file()]
        pinned = next((copy for copy in copies if hashlib.sha256(copy.read_bytes()).hexdigest() == checksum), None)
        if pinned is None:
            problem = f"no {name} in {folder} has the pinned checksum" if copies else f"{folder} has no {name}"
            raise InputError(f"Cannot use --from: {problem}. Get it from {_url(benchmark, path, ORIGIN)}")
        found.append(pinned)
    return found


def download(benchmark: Benchmark, mirror: str | None = None) -> list[Path]:
    """The dataset's files in the cache. A file that is absent or damaged there is downloaded."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    cache, downloader = pooch.os_cache("graphmend") / "datasets", pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    found = []
    for path, checksum in benchmark.files.items():
        url, name = _url(benchmark, path, mirror or ORIGIN), PurePosixPath(path).name
        try:
            found.append(Path(pooch.retrieve(url, checksum, name, cache / checksum[:16], downloader=downloader)))
        except OSError as error:
            raise InputError(
                f"Cannot download {url} ({type(error).__name__}). Check the connection, or use a copy with --from DIR."
            ) from error
        except ValueError as error:
            raise InputError(f"{url} does not have the pinned checksum. Use a sound copy with --from DIR.") from error
    return found


def _url(benchmark: Benchmark, path: str, origin: str) -> str:
    return f"{origin.rstrip('/')}/{benchmark.repository}/{benchmark.commit}/{quote(path)}"
