"""The managed Neo4j's folder: its settings, its one login and its store files."""

import hashlib
import os
import secrets
import shutil
from pathlib import Path

LOOPBACK = "127.0.0.1"
USER = "neo4j"
GRAPH_DATABASE = "neo4j"
SYSTEM_DATABASE = "system"

SETTINGS = """\
# Upriver writes this file before every start; edits are lost.
server.default_listen_address=127.0.0.1
server.default_advertised_address=127.0.0.1
server.bolt.listen_address=127.0.0.1:{bolt_port}
server.bolt.advertised_address=127.0.0.1:{advertised[0]}
server.http.listen_address=127.0.0.1:{browser_port}
server.http.advertised_address=127.0.0.1:{advertised[1]}
server.memory.pagecache.size={page_cache}

dbms.usage_report.enabled=false
client.allow_telemetry=false
server.bolt.telemetry.enabled=false
dbms.security.allow_csv_import_from_file_urls=false

# The journal is the history, so transaction logs need only reach back to the last checkpoint.
db.tx_log.preallocate=false
db.tx_log.rotation.size=16M
db.tx_log.rotation.retention_policy=32M size
db.checkpoint=VOLUME
db.checkpoint.interval.volume=64M

# Otherwise every statement would be planned again for each power of ten of its rows.
internal.cypher.use_parameter_size=false
# Otherwise every stop idles for ten seconds after the databases have closed.
internal.dbms.bolt.netty_server_shutdown_quiet_period=0
"""

# Errors are also printed, because a start that fails on a full disk cannot say so in a file.
LOGGING = """\
<Configuration status="ERROR">
  <Appenders>
    <RollingRandomAccessFile name="{appender}" fileName="${{config:server.directories.logs}}/{file}"
                             filePattern="$${{config:server.directories.logs}}/{file}.%02i">
      <PatternLayout pattern="%d{{ISO8601}}{{UTC}}Z %-5p %m%n"/>
      <SizeBasedTriggeringPolicy size="5 MB"/>
      <DefaultRolloverStrategy fileIndex="min" max="2"/>
    </RollingRandomAccessFile>
    <Console name="Console" target="SYSTEM_OUT"><PatternLayout pattern="%p %m%n"/></Console>
  </Appenders>
  <Loggers>
    <Root level="INFO"><AppenderRef ref="{appender}"/><AppenderRef ref="Console" level="{printed}"/></Root>
  </Loggers>
</Configuration>
"""


class Neo4jHome:
    def __init__(self, folder: Path) -> None:
        self.path = folder.resolve() / "neo4j"
        self.conf = self.path / "conf"
        self.logs = self.path / "logs"
        self.damaged = self.path / "damaged"
        # Beside the home, so that deleting the home does not lose track of a running server.
        self.pid_file = self.path.with_name("neo4j.pid")

    def configure(self, *, bolt_port: int, browser_port: int, advertised: tuple[int, int], page_cache: str) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.conf.mkdir(exist_ok=True)
        settings = SETTINGS.format(
            bolt_port=bolt_port, browser_port=browser_port, advertised=advertised, page_cache=page_cache
        )
        (self.conf / "neo4j.conf").write_text(settings)
        (self.conf / "user-logs.xml").write_text(LOGGING.format(appender="Neo4jLog", file="neo4j.log", printed="INFO"))
        (self.conf / "server-logs.xml").write_text(
            LOGGING.format(appender="DebugLog", file="debug.log", printed="ERROR")
        )

    def set_initial_password(self, password: str) -> None:
        """Writes what `neo4j-admin dbms set-initial-password` would, which a new system database takes its user from.

        That command costs a JVM start and shows the password in the process list; logging in to change the default
        password would leave it usable for a moment.
        """
        salt, rounds = secrets.token_bytes(32), 1024
        digest = salt + password.encode()
        for _ in range(rounds):
            digest = hashlib.sha256(digest).digest()
        write_secret(self.path / "data/dbms/auth.ini", f"{USER}:SHA-256,{digest.hex()},{salt.hex()},{rounds}:\n")

    def sweep_deleted_stores(self) -> None:
        """Neo4j will not create a database while transaction logs of a deleted one remain."""
        for database in (SYSTEM_DATABASE, GRAPH_DATABASE):
            if not any((self.path / "data/databases" / database).glob("*")):
                self._delete(database)

    def forget_logins(self) -> None:
        self._delete(SYSTEM_DATABASE)

    def set_store_aside(self) -> None:
        """Keeps only the latest damaged store, so that repeated damage cannot fill the disk."""
        shutil.rmtree(self.damaged, ignore_errors=True)
        (self.path / "data").rename(self.damaged)

    def _delete(self, database: str) -> None:
        for kind in ("databases", "transactions"):
            if (folder := self.path / "data" / kind / database).exists():
                shutil.rmtree(folder)


def read_or_create_password(file: Path) -> str:
    kept = file.read_text(errors="replace").strip() if file.exists() else ""
    if kept:
        file.chmod(0o600)
        return kept
    password = secrets.token_hex(16)
    write_secret(file, password + "\n")
    return password


def write_secret(file: Path, text: str) -> None:
    """Whole or not at all, and never readable by others."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(file.name + ".new")
    draft.unlink(missing_ok=True)
    with open(draft, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as secret:
        secret.write(text)
        secret.flush()
        os.fsync(secret.fileno())
    draft.replace(file)
