"""How `upriver serve` starts, stops, and says why it cannot start."""

import os
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from tests.support.collector import PATIENCE, UPRIVER, Collector, environment, eventually, upriver
from tests.support.ports import free_port

pytestmark = pytest.mark.slow

# As a terminal sends it: to the whole foreground group.
CTRL_C = pytest.param(lambda process: os.killpg(process.pid, signal.SIGINT), id="Ctrl-C")
SIGTERM = pytest.param(subprocess.Popen.terminate, id="SIGTERM")


@pytest.fixture
def refusal(tmp_path):
    """The one line with which a start ends."""

    def refused(**flags):
        ended = upriver(*Collector(tmp_path / "data", **flags).arguments(), env={"no_proxy": "127.0.0.1"})
        assert (ended.returncode, ended.stdout) == (1, ""), ended.stderr
        [line] = ended.stderr.strip().splitlines()
        assert line.startswith("upriver: ")
        return line.removeprefix("upriver: ")

    return refused


@contextmanager
def mirror(answer):
    class Handler(BaseHTTPRequestHandler):
        do_GET = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/maven"
        server.shutdown()


@contextmanager
def starting(collector):
    """A collector that nobody has waited for."""
    collector.process = subprocess.Popen(
        [*UPRIVER, *collector.arguments()],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=environment(no_proxy="127.0.0.1"),
        start_new_session=True,
        # A test run that was put in the background hands down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        yield collector.process
    finally:
        collector.stop()


@pytest.mark.parametrize("interrupt", [CTRL_C, SIGTERM])
def test_it_says_where_everything_is_and_stops_with_its_children(tmp_path, interrupt):
    collector = Collector(tmp_path / "data")
    try:
        collector.start(start_new_session=True)
        banner = eventually(lambda: "Spark settings" in collector.log and collector.log, "the banner")
        children = [collector.child("neo4j"), collector.child("projector")]
        interrupt(collector.process)
        assert collector.process.wait(PATIENCE) == 0
    finally:
        collector.stop()

    password_file = collector.data / "neo4j-password"
    assert banner.startswith("Upriver's collector is ready.")
    for address in (collector.url, f"http://127.0.0.1:{collector.flags['browser_port']}/browser/", str(password_file)):
        assert address in banner
    assert ["spark.openlineage.transport.url", collector.url] in [line.split() for line in banner.splitlines()]
    assert password_file.read_text().strip() not in banner
    assert [child.is_running() for child in children] == [False, False]
    assert collector.log == banner
    assert not (collector.data / "neo4j.pid").exists()


@pytest.mark.parametrize("interrupt", [CTRL_C, SIGTERM])
@pytest.mark.parametrize("awaited", ["neo4j", "projector"])
def test_it_stops_while_a_child_is_starting(tmp_path, request, interrupt, awaited):
    flags = request.getfixturevalue("cypher").flags | {"take_over": True} if awaited == "projector" else {}
    collector = Collector(tmp_path / "data", **flags)

    def child():
        # Asking Java for its version makes a child that may be gone before it is looked at.
        try:
            return collector.child(awaited)
        except psutil.NoSuchProcess:
            return None

    with starting(collector) as process:
        started = eventually(child, f"the {awaited} process")
        interrupt(process)
        output, _ = process.communicate(timeout=PATIENCE)

    assert (process.returncode, started.is_running()) == (0, False)
    assert "Traceback" not in output


@pytest.mark.parametrize("interrupt", [CTRL_C, SIGTERM])
def test_it_stops_during_a_download(tmp_path, interrupt):
    asked, over = threading.Event(), threading.Event()

    def trickle(handler):
        asked.set()
        handler.send_response(200)
        handler.end_headers()
        while not over.wait(0.05):
            handler.wfile.write(b"jar")

    with (
        mirror(trickle) as url,
        starting(Collector(tmp_path / "data", cache=tmp_path / "jars", maven_mirror=url)) as process,
    ):
        assert asked.wait(PATIENCE)
        interrupt(process)
        output, _ = process.communicate(timeout=PATIENCE)
        over.set()

    assert (process.returncode, "Traceback" in output) == (0, False)
    assert [file for file in (tmp_path / "jars").rglob("*") if file.is_file()] == []


def test_a_second_serve_on_the_folder_leaves_the_first_alone(start_collector, refusal):
    first = start_collector()
    assert refusal() == f"another upriver is using {first.data}; stop it, or choose another folder with --data"
    assert first.get("/status")["graph"] == "up"
    assert (first.data / "collector.url").read_text() == first.url


@pytest.mark.parametrize("flag", ["port", "bolt_port", "browser_port"])
def test_a_port_in_use_is_named_with_its_flag(refusal, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = refusal(**{flag: port})
    assert str(port) in line
    assert f"with --{flag.replace('_', '-')}" in line


def test_an_unusable_java_is_named(refusal, tmp_path):
    old = tmp_path / "java"
    old.write_text("#!/bin/sh\necho 'openjdk version \"1.8.0_402\"' >&2\n")
    old.chmod(0o755)
    assert refusal(java=old).startswith(f"Neo4j needs Java 17 or 21, but {old} is Java 8.")
    assert "does not run as Java" in refusal(java=tmp_path / "absent")


def test_a_failed_download_is_explained(refusal, tmp_path):
    with mirror(lambda handler: handler.send_error(404)) as url:
        line = refusal(cache=tmp_path / "jars", maven_mirror=url)
    assert line.startswith("Cannot download ")
    assert "HTTP 404" in line


def test_a_jar_with_the_wrong_checksum_is_not_kept(refusal, tmp_path):
    def something_else(handler):
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(b"not the jar")

    with mirror(something_else) as url:
        assert "has the wrong SHA-256 checksum" in refusal(cache=tmp_path / "jars", maven_mirror=url)
    assert list((tmp_path / "jars").rglob("*.jar")) == []


def test_a_wrong_neo4j_password_or_database_is_named(refusal, cypher):
    url = cypher.flags["neo4j_url"]
    assert refusal(neo4j_url=url, neo4j_password="mistyped") == f"Neo4j at {url} refused the password of neo4j"
    assert refusal(**cypher.flags, neo4j_database="absent") == f"Neo4j at {url} has no database absent"


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"role": "gateway"}, "a gateway needs --kafka"),
        ({"role": "reader"}, "a reader needs --neo4j-url"),
        ({"neo4j_url": "http://127.0.0.1"}, "--neo4j-url is not a Neo4j address"),
        (
            {"role": "reader", "neo4j_url": "bolt://127.0.0.1", "collector_url": "collector:5000"},
            "--collector-url must be an http:// or https:// address",
        ),
    ],
)
def test_settings_that_cannot_work_are_refused(refusal, flags, expected):
    assert refusal(**flags).startswith(expected)


def test_a_bad_kafka_option_is_named(refusal):
    line = refusal(kafka=f"127.0.0.1:{free_port()}", kafka_options={"acks": 0})
    assert line == "bad setting kafka_options: acks is Upriver's to set"
