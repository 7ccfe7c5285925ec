"""The previous release, from this repository's history."""

import io
import subprocess
import tarfile
from pathlib import Path

import pytest

PREVIOUS = "cdb1026"


def previous_release(folder):
    """Unpacks it, and returns the variables under which `upriver` is that release."""
    command = ["git", "archive", PREVIOUS, "collector", "graph", "model"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the commit {PREVIOUS}, which this copy of the repository lacks")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    # It downloads with a library that is no longer installed, and whose successor has the same names.
    (folder / "httpx.py").write_text("from httpx2 import *\n")
    return {"PYTHONPATH": f"{folder}:{Path(__file__).with_name('absent')}"}
