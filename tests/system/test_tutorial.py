"""Runs the commands of docs/tutorial.md as they stand there, and expects the output that it shows."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from graph.embedded.jars import default_cache
from tests.support.collector import Collector, environment
from tests.support.spark import listener_jar

pytestmark = pytest.mark.slow
pytest.importorskip("pyspark")

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "tutorial.md").read_text()
POM = "<project><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></project>"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def steps():
    """Each command of the second terminal, with the lines shown under it."""
    return [part.splitlines() for block in blocks("console") for part in re.split(r"^\$ ", block, flags=re.M)[1:]]


@pytest.fixture
def home(tmp_path):
    """Its Maven repository has the pinned listener, so that `spark.jars.packages` needs no network."""
    jar = listener_jar()
    copy = tmp_path / ".m2" / "repository" / jar.relative_to(default_cache())
    copy.parent.mkdir(parents=True)
    shutil.copy(jar, copy)
    copy.with_suffix(".pom").write_text(POM.format("io.openlineage", jar.parents[1].name, jar.parent.name))
    (tmp_path / ".gitconfig").write_text("[user]\nname = Newcomer\nemail = newcomer@example.com\n")
    return tmp_path


@pytest.fixture
def first_terminal(home):
    """The tests' own environment is what the first block installs. The collector gets free ports."""
    _install, serve = blocks("sh")
    *command, data = shlex.split(serve)
    assert command == ["upriver", "serve", "--data"]
    with Collector(data.replace("~", str(home))) as collector:
        yield collector


class Terminal:
    """Keeps its folder and its last exit code from one command to the next."""

    def __init__(self, home, url):
        self.folder, self.code, self._note = ROOT, 0, home / "folder"
        self._environment = environment(
            HOME=str(home),
            JAVA_TOOL_OPTIONS=f"-Duser.home={home}",
            PATH=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            SPARK_LOCAL_IP="127.0.0.1",
            UPRIVER_URL=url,
        )

    def run(self, command):
        script = f"(exit {self.code}); {command}\ncode=$?; pwd > {shlex.quote(str(self._note))}; exit $code"
        done = subprocess.run(
            ["bash", "-c", script], cwd=self.folder, env=self._environment, capture_output=True, text=True, timeout=900
        )
        self.folder, self.code = self._note.read_text().strip(), done.returncode
        return done


def test_the_tutorial_works_as_it_is_written(home, first_terminal):
    terminal, commands = Terminal(home, first_terminal.url), steps()
    for (command, *shown), (following, *_) in zip(commands, [*commands[1:], [""]], strict=True):
        done = terminal.run(command)

        assert done.returncode == 0 or following == "echo $?", (command, done.stdout, done.stderr[-3000:])
        printed = " ".join(done.stdout.split())
        for part in (part for line in shown for part in line.split("…")):
            assert " ".join(part.split()) in printed, (command, done.stderr[-3000:])
        # A reader takes longer over the next paragraph than the graph does to follow.
        assert first_terminal.get("/status", wait=60)["pending"] == 0


def test_the_tutorial_quotes_the_job():
    [quoted] = blocks("python")
    assert quoted in (ROOT / "examples" / "tutorial" / "bills.py").read_text()
