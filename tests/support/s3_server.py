"""A real S3 server on loopback: SeaweedFS, whose program is `weed`."""

import os
import secrets
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.support.workers import until

PORTS = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


class S3Server:
    """It keeps its objects in `folder`, so they outlast a restart."""

    def __init__(self, folder):
        self._folder = folder
        with ExitStack() as held:  # all at once, so that no port comes twice
            probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in PORTS]
            self._ports = {name: probe.getsockname()[1] for name, probe in zip(PORTS, probes, strict=True)}
        self.environment = {
            "AWS_ACCESS_KEY_ID": secrets.token_hex(8),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self._ports['-s3.port']}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        """All that a client needs, so that it looks for nothing elsewhere."""

    def start(self):
        addresses = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", *(f"{name}={port}" for name, port in self._ports.items())]
        sockets = [f"-{part}.localSocket={part}.sock" for part in ("filer", "s3")]
        options = ["-dir=.", "-s3", "-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=1024"]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                ["weed", "server", *addresses, *sockets, *options, "-volume.max=100"],
                cwd=self._folder,
                env={"PATH": os.environ["PATH"], "HOME": str(self._folder)} | self.environment,
                stdout=log,
                stderr=log,
            )
        until(self._listens)

    def stop(self):
        self._process.kill()
        self._process.wait()
        for port in self._ports.values():  # no option moves these
            for left in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                left.unlink()

    def _listens(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._ports["-s3.port"])):
            return True

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
