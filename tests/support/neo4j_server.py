"""A real Neo4j on loopback, for tests and benchmarks. It is resolved from Maven, and none of it is shipped."""

import os
import secrets
import shutil
import signal
import subprocess
import time
from pathlib import Path

from tests.support.servers import free_port

VERSION = os.environ.get("NEO4J_TEST_VERSION", "5.26.30")
IS_CALENDAR_VERSION = not VERSION.startswith("5.")
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
"""A server that lives for minutes spends more on optimising its code than that saves."""
POM = """<project>
  <modelVersion>4.0.0</modelVersion><groupId>graphmend</groupId><artifactId>server</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{}</version></dependency>
  </dependencies>
</project>"""


def can_start():
    return bool(shutil.which("java") and (shutil.which("mvn") or _cache().exists()))


def _cache():
    return Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "graphmend" / f"neo4j-{VERSION}"


def _libraries(scratch):
    if not _cache().exists():
        (scratch / "pom.xml").write_text(POM.format(VERSION))
        partial = _cache().with_name(f"partial-{os.getpid()}")
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={partial}"]
        subprocess.run(["mvn", "--quiet", "--batch-mode", *goal], cwd=scratch, check=True)
        partial.rename(_cache())
    return f"{_cache()}/*"


class Neo4jServer:
    def __init__(self, home, heap="1g", page_cache="256m", transaction_memory="0", java_options=QUICK_START):
        self.home, self.password = home, secrets.token_hex(8)
        address = f"127.0.0.1:{free_port()}"
        self.uri = f"bolt://{address}"
        settings = {
            "server.bolt.listen_address": address,
            "server.bolt.advertised_address": address,
            "server.http.enabled": "false",
            "server.memory.pagecache.size": page_cache,
            "db.memory.transaction.max": transaction_memory,
            "db.tx_log.preallocate": "false",
            "dbms.security.auth_enabled": "true",
            "dbms.usage_report.enabled": "false",
        }
        if IS_CALENDAR_VERSION:
            settings |= {"server.fleet_discovery.enabled": "false", "dbms.fleet_manager.enabled": "false"}
        (home / "conf").mkdir(parents=True)
        (home / "conf/neo4j.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        opens = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "java.io", "sun.nio.ch")]
        self._java = ["java", f"-Xmx{heap}", *java_options, *opens, "-cp", _libraries(home)]
        admin = [*self._java, "org.neo4j.cli.AdminTool", "dbms", "set-initial-password", self.password]
        subprocess.run(admin, env=os.environ | {"NEO4J_HOME": str(home)}, check=True, capture_output=True)

    def start(self):
        entry = "Neo4jCommunity" if IS_CALENDAR_VERSION else "CommunityEntryPoint"
        options = [f"--home-dir={self.home}", f"--config-dir={self.home}/conf", "--console-mode"]
        log = self.home / "console.log"
        with log.open("w") as output:
            command = [*self._java, f"org.neo4j.server.{entry}", *options]
            self._process = subprocess.Popen(command, stdout=output, stderr=output, stdin=subprocess.DEVNULL)
        deadline = time.monotonic() + 180
        while "Started." not in log.read_text():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"Neo4j did not start:\n{log.read_text()}")
            time.sleep(0.2)

    def stop(self, how=signal.SIGKILL):
        self._process.send_signal(how)
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
