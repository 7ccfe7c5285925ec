"""`upriver dbt import` beside the previous release and dbt-colibri, on the same files: time, memory and edges."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks.dbt_project import GENERATED_AT, NAMESPACE, write_project
from benchmarks.measuring import cpu_seconds, row
from collector.cli.check import AFFECTED
from tests.support.collector import UPRIVER, Collector, environment
from tests.support.dbt import programs_of
from tests.support.neo4j import Cypher
from tests.support.releases import previous_release

_EDGES = "MATCH (s:Column)-[:FLOWS_TO]->(t:Column) RETURN s.dataset, s.name, t.dataset, t.name"


def watched(command, patience, others=(), code=0, **options):
    """Seconds that a command takes, or None if it was stopped, and the peak MB of it together with `others`."""
    began, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        while process.poll() is None:
            if time.perf_counter() - began > patience:
                process.kill()
                return None, peak
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *others)) / 1e6)
            time.sleep(0.05)
    assert process.returncode == code, command
    return time.perf_counter() - began, peak


def afterwards(scratch, collector, patience):
    """The seconds of what a team does once its project is in."""

    def seconds(*words, code=0):
        command = [*UPRIVER, *words, scratch, "--namespace", NAMESPACE, "--url", collector.url]
        return watched(command, patience, code=code, env=environment())[0]

    manifest = scratch / "manifest.json"
    text, times = manifest.read_text(), {"Importing the same files again": seconds("dbt", "import")}
    changed = json.loads(text)
    model = changed["nodes"][f"model.shop.model_{len(changed['nodes']) // 2}"]
    model["compiled_code"] = model["compiled_code"].replace(" + coalesce(", " - coalesce(", 1)
    manifest.write_text(json.dumps(changed))
    for which in ("The first check", "The next check"):
        times[f"{which}, with one model changed"] = seconds("check", "--dbt", code=AFFECTED)
    manifest.write_text(text.replace(GENERATED_AT, "2026-01-02T00:00:00Z"))
    times["Importing it compiled anew, unchanged"] = seconds("dbt", "import")
    manifest.write_text(text)
    return times


def imported(scratch, collector, patience, variables):
    collector.settle()
    command = [*UPRIVER, "dbt", "import", scratch, "--namespace", NAMESPACE, "--url", collector.url]
    ours = [psutil.Process(collector.process.pid), collector.child("projector")]
    before = cpu_seconds(collector)
    seconds, memory = watched(command, patience, ours, env=environment(**variables))
    spent = (f"{name} {after - before[name]:.1f}" for name, after in cpu_seconds(collector).items())
    print(f"Seconds of CPU for the import into {collector.data.name}: {', '.join(spent)}.")
    print(f"Neo4j holds {collector.child('neo4j').memory_info().rss / 1e6:,.0f} MB besides.\n")
    with closing(Cypher.of(collector)) as cypher:
        return seconds, memory, set(cypher(_EDGES))


def colibri(scratch, patience):
    command = [programs_of("colibri") / "colibri", "generate", "--manifest", "manifest.json"]
    command += ["--catalog", "catalog.json", "--disable-telemetry"]
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"DO_NOT_TRACK": "1"}
    seconds, memory = watched(command, patience, cwd=scratch, env=variables)
    if seconds is None:
        return seconds, memory, set()
    report = json.loads((scratch / "dist" / "colibri-manifest.json").read_text())
    table = {key: f"shop.{node['schema']}.{key.rpartition('.')[2]}" for key, node in report["nodes"].items()}
    edges = (edge for edge in report["lineage"]["edges"] if edge["sourceColumn"] and edge["targetColumn"])
    return (
        seconds,
        memory,
        {(table[e["source"]], e["sourceColumn"], table[e["target"]], e["targetColumn"]) for e in edges},
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dbt", description=__doc__)
    parser.add_argument("--models", type=int, default=2000)
    parser.add_argument("--columns", type=int, default=20, help="of each model, besides its key")
    parser.add_argument("--patience", type=int, default=120, help="seconds after which a tool is stopped")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="upriver-benchmark-") as folder:
        scratch, patience, results = Path(folder), arguments.patience, {}
        true, previous = write_project(scratch, arguments.models, arguments.columns), previous_release(scratch / "code")
        with Collector(scratch / "current") as collector:
            first, *_ = results["Upriver"] = imported(scratch, collector, patience, {})
            later = afterwards(scratch, collector, patience) if first else {}
        with Collector(scratch / "previous", env=previous) as collector:
            results["The previous release"] = imported(scratch, collector, patience, previous)
        results["dbt-colibri"] = colibri(scratch, patience)
    row(f"{arguments.models:,} models", "Seconds", "Peak MB", f"Found of {len(true):,} edges", "False")
    row(*["---"] * 5)
    for tool, (seconds, memory, found) in results.items():
        took = f"stopped at {arguments.patience}" if seconds is None else f"{seconds:.1f}"
        row(tool, took, f"{memory:,.0f}", f"{len(found & true):,}", f"{len(found - true):,}")
    print()
    row("Afterwards", "Seconds", "Against the import")
    row(*["---"] * 3)
    for what, seconds in later.items():
        row(what, *((f"{seconds:.1f}", f"{seconds / first:.2f}") if seconds else ("stopped", "")))


if __name__ == "__main__":
    main()
