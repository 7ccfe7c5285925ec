"""The Neo4j that Upriver runs as a child process when it is not given one."""

import errno
import logging
import os
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import neo4j
import psutil
from neo4j.exceptions import AuthError, DriverError, Neo4jError

from graph.embedded.home import GRAPH_DATABASE, LOOPBACK, USER, Neo4jHome, read_or_create_password, write_secret
from graph.embedded.process import Neo4jProcess, launch_arguments, root_cause, shows_damage
from model.errors import UpriverError

log = logging.getLogger("upriver.neo4j")

PASSWORD_FILE = "neo4j-password"

# In seconds. A start may have to recover a large store, and a stop to write a checkpoint.
START_PATIENCE = 600
STOP_PATIENCE = 60
INTERRUPTED_START_PATIENCE = 5
SHORTEST_PAUSE, LONGEST_PAUSE = 0.5, 30.0
STABLE_AFTER = 60


class _PasswordRefusedError(UpriverError):
    pass


class _DamagedStoreError(UpriverError):
    pass


class ManagedNeo4j:
    """Listens on loopback only. Its graph is derived, so a start may replace a lost store with an empty one.

    Its password is in `data`, and its files in `folder` if that is another. It tells clients that its Bolt and Browser
    ports are the `advertised` ones.
    """

    def __init__(
        self,
        data: Path,
        *,
        java: Path,
        jars: Sequence[Path],
        bolt_port: int,
        browser_port: int,
        folder: Path | None = None,
        advertised: tuple[int, int] | None = None,
        heap: str = "1g",
        page_cache: str = "512m",
    ) -> None:
        self.url = f"bolt://{LOOPBACK}:{bolt_port}"
        self.browser_url = f"http://{LOOPBACK}:{browser_port}/browser/"
        self.password_file = data / PASSWORD_FILE
        try:
            self.password = read_or_create_password(self.password_file)
        except OSError as error:
            raise UpriverError(f"Cannot keep Neo4j's password in {self.password_file}: {error.strerror}.") from error
        self._home = Neo4jHome(folder or data)
        self._java, self._jars = java, jars
        self.bolt_port, self.browser_port = bolt_port, browser_port
        self._advertised = advertised or (bolt_port, browser_port)
        self._heap, self._page_cache = heap, page_cache
        self._process: Neo4jProcess | None = None
        self._supervisor: threading.Thread | None = None
        self._stopping = threading.Event()
        # Held to launch or end the process, so that none is launched behind a stop's back.
        self._lock = threading.RLock()

    @property
    def pid(self) -> int | None:
        process = self._process
        return process.pid if process and process.exit_status is None else None

    def start(self) -> None:
        """Returns once Cypher answers; from then until `stop`, Neo4j is restarted whenever it dies."""
        process = self._start_repairing()
        supervisor = threading.Thread(target=self._supervise, args=(process,), name="neo4j-supervisor", daemon=True)
        supervisor.start()
        self._supervisor = supervisor

    def stop(self) -> None:
        """May be called at any time, from any thread. A `start` that is waiting or comes later raises UpriverError."""
        self._stopping.set()
        if process := self._latest_process():
            self._end(process)
        if self._supervisor:
            self._supervisor.join()

    def _supervise(self, process: Neo4jProcess) -> None:
        pause = SHORTEST_PAUSE
        running: Neo4jProcess | None = process
        while True:
            if running:
                up_since = time.monotonic()
                self._await_failure(running)
                if time.monotonic() - up_since > STABLE_AFTER:
                    pause = SHORTEST_PAUSE
            if self._stopping.wait(pause):
                return
            pause = min(2 * pause, LONGEST_PAUSE)
            try:
                running = self._start_repairing()
                log.info("Neo4j is up again.")
            except UpriverError as error:
                running = None
                if not self._stopping.is_set():
                    log.error("%s Trying again in %g s.", error, pause)

    def _await_failure(self, process: Neo4jProcess) -> None:
        while process.exit_status is None and not process.has_broken_down:
            if self._stopping.wait(0.2):
                return
        if self._stopping.is_set():
            return
        if process.has_broken_down:
            log.warning("Neo4j can no longer write: %s. Restarting it.", root_cause(process.output()))
        else:
            log.warning("Neo4j exited with status %s. Restarting it.", process.exit_status)
        self._end(process)

    def _start_repairing(self) -> Neo4jProcess:
        try:
            # A refused password can hide a damaged store, so it may take both repairs.
            for _ in range(2):
                try:
                    return self._start_once()
                except _PasswordRefusedError as error:
                    log.warning("%s Resetting its login to that password.", error)
                    self._home.forget_logins()
                except _DamagedStoreError as error:
                    log.warning("%s Moving it to %s and starting an empty one.", error, self._home.damaged)
                    self._home.set_store_aside()
            return self._start_once()
        except OSError as error:
            raise UpriverError(f"Cannot start Neo4j in {self._home.path}: {error}.") from error

    def _start_once(self) -> Neo4jProcess:
        try:
            process = self._launch()
            self._await_cypher(process)
        except BaseException:
            if failed := self._latest_process():
                self._end(failed)
            raise
        return process

    def _launch(self) -> Neo4jProcess:
        with self._lock:
            self._give_up_if_stopping()
            require_free_port(LOOPBACK, self.bolt_port, "--bolt-port")
            require_free_port(LOOPBACK, self.browser_port, "--browser-port")
            self._home.configure(
                bolt_port=self.bolt_port,
                browser_port=self.browser_port,
                advertised=self._advertised,
                page_cache=self._page_cache,
            )
            self._home.sweep_deleted_stores()
            self._home.set_initial_password(self.password)
            if not self.password_file.exists():
                write_secret(self.password_file, self.password + "\n")
            self._process = Neo4jProcess(self._home, self._java, self._jars, self._heap)
            self._home.pid_file.write_text(f"{self._process.pid}\n")
            return self._process

    def _await_cypher(self, process: Neo4jProcess) -> None:
        # Waiting for the process's own word keeps the password from whoever else may have taken the port.
        deadline = time.monotonic() + START_PATIENCE
        while not process.has_started:
            self._stopping.wait(0.05)
            self._give_up_if_stopping()
            if process.exit_status is not None:
                raise self._failed_start(process, f"it exited with status {process.exit_status}")
            if time.monotonic() > deadline:
                raise self._failed_start(process, f"it was not ready after {START_PATIENCE} s")
        try:
            with (
                neo4j.GraphDatabase.driver(self.url, auth=(USER, self.password)) as driver,
                driver.session(database=GRAPH_DATABASE) as session,
            ):
                session.run("RETURN 1").consume()
        except AuthError as error:
            raise _PasswordRefusedError(f"Neo4j refuses the password in {self.password_file}.") from error
        except (Neo4jError, DriverError) as error:
            self._give_up_if_stopping()
            raise self._failed_start(process, " ".join(str(error).split())) from error

    def _failed_start(self, process: Neo4jProcess, symptom: str) -> UpriverError:
        self._end(process)
        output = process.output()
        if shows_damage(output):
            return _DamagedStoreError(f"Neo4j's store is damaged: {root_cause(output)}.")
        return UpriverError(
            f"Neo4j did not start: {root_cause(output or [symptom])}. Its logs are in {self._home.logs}."
        )

    def _give_up_if_stopping(self) -> None:
        if self._stopping.is_set():
            raise UpriverError("Neo4j was stopped before it had started.")

    def _latest_process(self) -> Neo4jProcess | None:
        with self._lock:
            return self._process

    def _end(self, process: Neo4jProcess) -> None:
        process.end(STOP_PATIENCE if process.has_started else INTERRUPTED_START_PATIENCE)
        with self._lock, suppress(OSError):
            if self._process is process:
                self._process = None
                self._home.pid_file.unlink()


def port_advice(port: int) -> str:
    return " (on macOS, AirPlay Receiver takes port 5000 until it is turned off)" if port == 5000 else ""


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server((LOOPBACK, 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def require_free_port(host: str, port: int, flag: str) -> None:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.socket(family) as probe:
            if os.name == "posix":
                # As servers do, so that the closing connections of a previous run do not count.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(address)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UpriverError(
                f"Port {port} on {host} is in use. Choose another with {flag}{port_advice(port)}."
            ) from error
        raise UpriverError(f"Cannot listen on {host}, port {port} ({flag}): {error.strerror}.") from error


def end_orphan(folder: Path) -> None:
    """Ends the Neo4j that a killed collector left running on this folder. Call it holding the folder's lock."""
    home = Neo4jHome(folder)
    # Process ids are reused, so only the command line shows that the recorded one is still this folder's Neo4j.
    with suppress(OSError, ValueError, psutil.Error):
        orphan = psutil.Process(int(home.pid_file.read_text()))
        if set(launch_arguments(home)) <= set(orphan.cmdline()):
            log.warning("Stopping the Neo4j (process %d) that an earlier run left behind.", orphan.pid)
            orphan.terminate()
            if not _has_exited_within(STOP_PATIENCE, orphan):
                orphan.kill()
                _has_exited_within(STOP_PATIENCE, orphan)
    with suppress(OSError):
        home.pid_file.unlink()


def _has_exited_within(patience: float, orphan: psutil.Process) -> bool:
    # A container's first process may never reap an orphan. A zombie frees its ports once its last thread is gone.
    deadline = time.monotonic() + patience
    with suppress(psutil.NoSuchProcess):
        while orphan.is_running() and (orphan.status() != psutil.STATUS_ZOMBIE or orphan.num_threads() > 1):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
    return True
