"""A compiled project, as the check's route takes it."""

from model.dbt.artifacts import Manifest, Node
from model.dbt.configs import Configs
from model.dbt.settings import HOOKS_SINCE, RAN_HERE, UNCHANGED_SINCE, Json
from model.times import SECOND


def proposal_of(manifest: Manifest, headers: dict[str, list[str]]) -> Json:
    """`headers` has the columns of the seeds whose files are at hand, by table."""
    own, configs = [node for node in manifest.tables.values() if node.is_built_here], Configs(manifest)
    models = [node for node in own if node.resource_type != "seed"]
    hooks = _age_of_hooks(manifest)
    return {
        "name": manifest.metadata.project_name,
        "invocationId": manifest.metadata.invocation_id,
        "models": [{"table": n.table, "sql": n.compiled_code, "language": n.language or "sql"} for n in models],
        "inputs": [n.table for n in manifest.tables.values() if n.resource_type == "seed" or not n.is_built_here],
        "seeds": headers,
        "configs": {node.table: configs.of(node) | _age_of(node) | hooks for node in own},
        "checksums": {node.table: node.seed_checksum for node in own if node.seed_checksum},
    }


def _age_of(node: Node) -> Json:
    times = {UNCHANGED_SINCE: node.created_at, RAN_HERE: node.ran_at}
    return {name: f"{time * SECOND:.0f}" for name, time in times.items() if time}


def _age_of_hooks(manifest: Manifest) -> Json:
    """They may call any macro. dbt parses each again only when its file has changed."""
    hooks = [node.created_at for node in manifest.nodes.values() if node.resource_type == "operation"]
    times = [*hooks, *(macro.created_at for macro in manifest.macros.values())]
    return {HOOKS_SINCE: f"{max(filter(None, times)) * SECOND:.0f}"} if hooks and all(times) else {}
