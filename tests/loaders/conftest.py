import pytest

from graphmend.graph_schema.model.config import Config
from graphmend.loaders.dataset import read_dataset


@pytest.fixture
def load(tmp_path):
    """Write files, given by name, to a new folder and read it."""

    def run(files, config=None):
        folder = tmp_path / f"in{len(list(tmp_path.glob('in*')))}"
        folder.mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dataset([folder], config or Config())

    return run
