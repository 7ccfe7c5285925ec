"""A real `upriver serve` process, and the ways tests talk to it."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import psutil

from tests.support.ports import free_port

UPRIVER = (sys.executable, "-P", "-m", "collector")
PATIENCE = 180


def environment(**more):
    """Without the developer's own settings, and with bytecode, which halves each of the many starts."""
    unwanted = ("UPRIVER_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)} | more


def _as_installed(**more):
    """Neo4j's driver imports pandas where it finds it, which Spark's tests install. That doubles a process's start."""
    path = [str(Path(__file__).with_name("absent")), *filter(None, [os.environ.get("PYTHONPATH")])]
    return environment(**{"PYTHONPATH": os.pathsep.join(path)} | more)


def upriver(*arguments, command=UPRIVER, env=None, **options):
    """Runs a command to its end."""
    words = [*command, *map(str, arguments)]
    return subprocess.run(
        words, capture_output=True, text=True, timeout=PATIENCE, env=_as_installed(**env or {}), **options
    )


def eventually(condition, what="the condition", patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


class Collector:
    """Flags are keywords: `max_batch=3` is `--max-batch 3`. Without `neo4j_url` it starts a Neo4j of its own."""

    def __init__(self, data, *, command=UPRIVER, env=None, verify=True, **flags):
        self.data, self._command, self._env = Path(data), command, env or {}
        self.data.parent.mkdir(parents=True, exist_ok=True)
        self.flags = {"data": data, "port": free_port(), "bolt_port": free_port(), "browser_port": free_port()} | flags
        self.url = f"{'https' if 'tls_cert' in flags else 'http'}://127.0.0.1:{self.flags['port']}"
        headers = {"Authorization": f"Bearer {flags['token']}"} if "token" in flags else {}
        self.http = httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=PATIENCE, verify=verify)
        self._log = self.data.with_name(f"{self.data.name}-{self.flags['port']}.log")
        self.process = None

    def arguments(self):
        words = ["serve"]
        for name, value in self.flags.items():
            words.append(f"--{name.replace('_', '-')}")
            if value is not True:
                words.append(json.dumps(value) if isinstance(value, list | dict) else str(value))
        return words

    def start(self, **options):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [*self._command, *self.arguments()],
                stdout=log,
                stderr=log,
                cwd=self.data.parent,
                env=_as_installed(**self._env),
                **options,
            )
        try:
            eventually(self._answers, "the collector to start")
        except BaseException:
            self.stop()
            raise
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return self.http.get(f"{self.url}/healthz").status_code == 200
        except httpx2.TransportError:
            return False

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
        return self.process and self.process.wait(PATIENCE)

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return self._log.read_text()

    def child(self, word):
        """The child process with a word in its command line: `projector` or `neo4j`."""
        for child in psutil.Process(self.process.pid).children():
            if child.status() != psutil.STATUS_ZOMBIE and any(word in part for part in child.cmdline()[1:]):
                return child
        return None

    def get(self, path, **query):
        reply = self.http.get(path, params=query)
        assert reply.status_code == 200, reply.text
        return reply.json() if reply.headers["content-type"] == "application/json" else reply.text

    def post(self, path, body, **query):
        reply = self.http.post(
            path, content=json.dumps(body), params=query, headers={"Content-Type": "application/json"}
        )
        assert reply.status_code == 200, reply.text
        return reply.json()

    def send(self, events):
        """Stores events, and waits until the graph has them."""
        events = list(events)
        for start in range(0, len(events), 1000):
            assert self.post("/lineage/batch", events[start : start + 1000])["failed_events"] == []
        return self.settle()

    def settle(self):
        status = self.get("/status", wait=120)
        assert status["pending"] == 0, (status, self.log)
        return status

    def rebuild(self):
        """Waits until the new graph is in use."""
        self.post("/admin/rebuild", None)
        return self.rebuilt()

    def rebuilt(self):
        eventually(lambda: "rebuilding" not in self.get("/status"), "the rebuild")
        status = self.settle()
        assert "rebuildFailure" not in status, status
        return status

    def run(self, *arguments, **options):
        """Runs a command against this collector."""
        token = ["--token", self.flags["token"]] if "token" in self.flags else []
        return upriver(*arguments, "--url", self.url, *token, command=self._command, **options)
