"""`upriver dbt`."""

import json
import os
from hashlib import sha256
from math import inf
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import typer
import yaml

from collector.cli.client import DEFAULT_URL, Folder, Secret, Url, connected
from collector.cli.terminal import note
from collector.cli.transfer import send_entries
from collector.ingest.files import Entry
from model.dbt.artifacts import A, Catalog, Checksum, Manifest, Node, RunResults, read_artifact
from model.dbt.compiled import settle_code
from model.dbt.importing import Import, Namespaces
from model.dbt.versions import add_latest_views
from model.errors import InvalidError

NAMED_NODES = 20

app = typer.Typer(help="Lineage from dbt's own files.", no_args_is_help=True)


class Artifacts(NamedTuple):
    manifest: Manifest
    catalog: Catalog | None
    results: RunResults | None


@app.command("import")
def import_target(
    target: Annotated[Path, typer.Argument(help="dbt's target folder, or the manifest.json in it.")],
    namespace: Annotated[
        str, typer.Option(help="The tables' namespace, as dbt-ol would name it: postgres://HOST:PORT, bigquery, ...")
    ],
    job_namespace: Annotated[str, typer.Option(help="The jobs' namespace.")] = "dbt",
    runs: Annotated[bool, typer.Option(help="Store the runs in run_results.json. Not needed beside dbt-ol.")] = True,
    wait: Annotated[bool, typer.Option(help="Return only once the project is in the graph.")] = True,
    url: Url = DEFAULT_URL,
    token: Secret = None,
    data: Folder = None,
) -> None:
    """Store a project's lineage, descriptions, tags, owners, exposures and test results.

    It reads manifest.json of dbt 1.3 or later, and catalog.json and run_results.json if they are there. Each node that
    ran becomes a run, with its test results. Every other model has lineage but no run. Jobs are named by dbt's node
    ids. The filters of `--empty`, `--sample` and a microbatch are taken out of the SQL, and the view of a latest
    version is a model of its own. Importing the same files again changes nothing.

    The namespace is `postgres://HOST:PORT`, and likewise for Redshift, Trino and ClickHouse;
    `snowflake://ORGANIZATION-ACCOUNT`; `bigquery`; `databricks://HOST`; `duckdb://PATH`; `mssql://SERVER:PORT`; or
    `awsathena://athena.REGION.amazonaws.com`.
    """
    if not namespace.strip() or not job_namespace.strip():
        raise InvalidError("a namespace cannot be empty")
    manifest, catalog, results = read_target(target)
    if not manifest.tables:
        raise InvalidError(f"the manifest in {target} has no models, seeds, snapshots or sources")
    project = Import(manifest, catalog, results if runs else None, Namespaces(namespace, job_namespace))
    _name_gaps(project, has_catalog=catalog is not None, is_fusion=manifest.metadata.is_fusion)
    with connected(url, token, data) as client:
        entries = (Entry(node, "event", msgspec.json.encode(event)) for node, event in project.events())
        send_entries(client, entries, wait=wait)


def _name_gaps(project: Import, *, has_catalog: bool, is_fusion: bool) -> None:
    nodes = project.without_code()
    for advice, names in (
        ("Python models have", [node.name for node in nodes if node.language == "python"]),
        ("Until `dbt compile` has run, models not compiled have", [n.name for n in nodes if n.language != "python"]),
    ):
        if names:
            more = f" and {len(names) - NAMED_NODES:,} more" if len(names) > NAMED_NODES else ""
            note(f"{advice} table lineage, and a gap for their columns: {', '.join(names[:NAMED_NODES])}{more}")
    if not has_catalog:
        command = "dbt compile --write-catalog" if is_fusion else "dbt docs generate"
        note(f"There is no catalog.json, so `select *` from a source may leave a gap. `{command}` writes it.")


def read_target(target: Path) -> Artifacts:
    """From dbt's target folder, or from a manifest and the files beside it."""
    manifest = target / "manifest.json" if target.is_dir() else target
    if not manifest.exists():
        raise InvalidError(f"there is no {manifest}; give dbt's target folder, after `dbt compile` or `dbt build`")
    catalog, results = manifest.with_name("catalog.json"), manifest.with_name("run_results.json")
    artifacts = Artifacts(
        _read(Manifest, manifest),
        _read(Catalog, catalog) if catalog.exists() else None,
        _read(RunResults, results) if results.exists() else None,
    )
    _add_code_of_batches(artifacts, manifest.with_name("compiled"))
    _add_times_of_runs(artifacts.manifest, manifest.with_name("run"))
    for seed in artifacts.manifest.nodes.values():
        if seed.resource_type == "seed" and (file := seed_file(seed, target)):
            _add_file(seed, file)
    artifacts.manifest.variables = _variables(_project_of(target))
    artifacts.manifest.given_variables = _given_variables(artifacts)
    artifacts.manifest.environment = dict(os.environ)
    settle_code(artifacts.manifest, artifacts.results)
    add_latest_views(artifacts.manifest, artifacts.results)
    return artifacts


def _add_times_of_runs(manifest: Manifest, folder: Path) -> None:
    """dbt writes a node's file there while it builds the node, and not when it only compiles."""
    for node in manifest.nodes.values():
        file = folder / node.package_name / (node.original_file_path or "").replace("\\", "/")
        node.ran_at = file.stat().st_mtime if file.is_file() else None


def _add_file(seed: Node, file: Path) -> None:
    status = file.stat()  # A copy or a move may keep the time of the last write, but not that of the last change.
    seed.created_at = min(max(status.st_mtime, status.st_ctime), seed.created_at or inf)
    if seed.is_large_seed:
        seed.checksum = Checksum("sha256", sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest())


def _given_variables(artifacts: Artifacts) -> dict[str, Any]:
    """Those of `--vars`, if the results are of the command that wrote the manifest."""
    manifest, _, results = artifacts
    is_current = results and results.metadata.invocation_id == manifest.metadata.invocation_id
    return results.args.vars if results and is_current and isinstance(results.args.vars, dict) else {}


def _project_of(target: Path) -> Path:
    """Its files are found if it is around its target folder."""
    return target.resolve().parent if target.is_dir() else target.resolve().parent.parent


def _variables(project: Path) -> dict[str, Any] | None:
    found: dict[str, Any] | None = None
    for file in filter(Path.is_file, (project / "dbt_project.yml", project / "vars.yml")):
        try:
            content = yaml.load(file.read_bytes(), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise InvalidError(f"{file} is not YAML: {error}") from None
        declared = content.get("vars") if isinstance(content, dict) else None
        found = (found or {}) | (declared if isinstance(declared, dict) else {})
    return found


def seed_file(seed: Node, target: Path) -> Path | None:
    project = _project_of(target)
    folders = (project, project / "dbt_packages" / seed.package_name)
    files = (folder / (seed.original_file_path or "").replace("\\", "/") for folder in folders)
    return next(filter(Path.is_file, files), None)


def _add_code_of_batches(artifacts: Artifacts, compiled: Path) -> None:
    """After a microbatch model has run, its SQL is in none of the JSON files, but in a file for each batch."""
    for result in artifacts.results.results if artifacts.results else ():
        node = artifacts.manifest.nodes.get(result.unique_id)
        if node and node.original_file_path and result.batch_results and not result.compiled_code:
            folder = compiled / node.package_name / node.original_file_path.replace("\\", "/").removesuffix(".sql")
            files = [file for file in folder.glob("*.sql") if file.resolve().is_relative_to(compiled.resolve())]
            if latest := max(files, key=lambda file: (file.stat().st_mtime_ns, file), default=None):
                result.compiled_code = latest.read_text("utf-8-sig", errors="replace")


def _read(kind: type[A], file: Path) -> A:
    raw = file.read_bytes()
    return read_artifact(kind, raw.decode(json.detect_encoding(raw), errors="replace"), str(file))
