"""The view that dbt keeps of a versioned model's latest version, and that no artifact lists."""

from model.dbt.artifacts import DependsOn, Exposure, Manifest, Node, RunResults
from model.dbt.settings import LATEST_VIEW

_NAMING_MACRO = "generate_latest_version_pointer_alias"


def add_latest_views(manifest: Manifest, results: RunResults | None) -> None:
    """As models, under the id that the model had before it had versions."""
    taken = {node.table.lower() for node in manifest.nodes.values() if node.is_table}
    # Without the command's flags, a view too many costs less than its readers cut off.
    by_default = results.args.latest_version_pointer_enabled_by_default if results else None
    by_default = manifest.metadata.version >= (1, 12) if by_default is None else by_default
    own = (macro for macro in manifest.macros.values() if macro.package_name != "dbt")
    is_renamed = any(macro.name.endswith(_NAMING_MACRO) for macro in own)
    for node in list(manifest.nodes.values()):
        is_latest = node.version is not None and str(node.version) == str(node.latest_version)
        if not (is_latest and node.is_table and node.is_built_here):
            continue
        pointer = node.config.latest_version_pointer
        view = _view_of(node, (pointer and pointer.alias) or node.name)
        if (
            by_default if not pointer or pointer.enabled is None else pointer.enabled
        ) and view.table.lower() not in taken:
            manifest.nodes.setdefault(view.unique_id, view)
            if is_renamed and not (pointer and pointer.alias):
                manifest.exposures[view.unique_id] = _unknown_readers(view)


def _unknown_readers(view: Node) -> Exposure:
    """They read it under the name that the project's macro gives, which no artifact shows."""
    name = f"whoever reads {view.name} as {_NAMING_MACRO} names it"
    return Exposure(f"exposure.{view.package_name}.{view.name}.latest", name, depends_on=DependsOn([view.unique_id]))


def _view_of(node: Node, alias: str) -> Node:
    return Node(
        node.unique_id.removesuffix(f".v{node.version}"),
        "model",
        node.name,
        database=node.database,
        schema=node.schema,
        alias=alias,
        compiled_code=f"select * from {node.relation_name or node.table}",
        package_name=node.package_name,
        raw_config={"materialized": "view", LATEST_VIEW: True},
        depends_on=DependsOn([node.unique_id]),
    )
