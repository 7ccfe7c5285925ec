"""Dry runs that share one Spark, in repositories that a test makes."""

import os
import subprocess
from contextlib import chdir, contextmanager
from unittest.mock import patch

from collector.cli.dry_run import both_passes, script_of
from collector.cli.dry_run.catalog import Known
from collector.cli.dry_run.checkout import Repository
from collector.cli.dry_run.processes import Spark
from collector.client import Client

# Another Python to run the jobs in, such as one with PySpark 3.5.
PYTHON = os.environ.get("TEST_JOB_PYTHON")


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def repository(folder, files):
    """With the files as its one commit."""
    write(folder, files)
    for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Base"]):
        git(folder, *step)
    return folder


def edited(files, edits):
    changed = dict(files)
    for name, pairs in edits.items():
        for old, new in pairs:
            assert old in changed[name], f"{name} has no {old!r}"
            changed[name] = changed[name].replace(old, new)
    return changed


class DryRuns:
    def __init__(self, spark, collector):
        self._spark, self._client = spark, Client(collector.url, None)

    def events(self, folder, *commands, seconds=300):
        with chdir(folder):
            scripts = [script_of(each) for each in commands]
            found = Repository.around([script.path for script in scripts], "HEAD")
            return both_passes(self._spark, scripts, found, Known(self._client), seconds)

    def check(self, folder, *commands, **options):
        return self._client.call("POST", "/check", self.events(folder, *commands, **options))


@contextmanager
def shared_spark(folder, collector, **variables):
    with patch.dict(os.environ, variables):
        spark = Spark(folder, PYTHON, None)
    with spark:
        yield DryRuns(spark, collector)
