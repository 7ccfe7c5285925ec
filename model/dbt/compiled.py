"""A model's compiled SQL as the project has it, without what one command of dbt has done to it."""

import re

from model.dbt.artifacts import Manifest, Node, RunResults
from model.dbt.facets import ModelFacet, read
from model.events.reported import ReportedRun

_NAME = r"""(?:"[^"\n]++"|`[^`\n]++`|\[[^\]\n]++\]|[\w$-]++)"""
_TABLE = rf"(?P<table>{_NAME}(?:\.{_NAME})*+)"
# Adapters put casts around the column and the time.
_TIME = r"[\w ]*+\(?'\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?\+00:00'(?: as \w+)?\)?"
_COLUMN = r"[^<>=\n]{1,200}"
_EMPTY = re.compile(
    rf"\(select (?:top 0 )?\* from {_TABLE} where (?:false|1 ?= ?0)(?: limit 0)?\)"
    rf"(?P<alias> (?:AS )?_dbt_(?:limit|top)_subq(?:_[\w$-]*+)?)?"
)
_BETWEEN = re.compile(
    rf"\(select \* from {_TABLE} where (?P<column>{_COLUMN}) >= {_TIME} and (?P=column) < {_TIME}\)"
    rf"(?P<alias> (?:AS )?_dbt_et_filter_subq(?:_[\w$-]*+)?)?"
)


def without_filters(sql: str, *, is_empty: bool = False, is_sliced: bool = False) -> str:
    """`--empty`, `--sample` and a batch put a filter around each input.

    Not every adapter marks that with an alias, so the flags say what is known of the command. A filter that the
    model's author may have written stays.
    """
    for pattern, is_known in ((_EMPTY, is_empty), (_BETWEEN, is_sliced)):
        sql = _unwrapped(sql, pattern, is_known)
    return sql


def may_have_filters(event: bytes) -> bool:
    """If not, `recorded_sql` needs none of the run's datasets."""
    return b"(select * from " in event or b"(select top 0 * from " in event


def recorded_sql(sql: str, run: ReportedRun) -> str:
    """A model's SQL as dbt-ol has sent it, with which nothing says how the command was called.

    No author empties every input of a model, and spells that just as `--empty` does.
    """
    emptied = {found["table"] for found in _EMPTY.finditer(sql)}
    configs = (read(ModelFacet, output.facets.get("dbt_model")).config for output in run.outputs.values())
    is_batch = any(config.incremental and config.incremental.strategy == "microbatch" for config in configs)
    return without_filters(sql, is_empty=len(emptied) >= len(run.inputs) > 0, is_sliced=is_batch)


def _unwrapped(sql: str, pattern: re.Pattern[str], is_known: bool) -> str:
    return pattern.sub(lambda found: found["table"] if is_known or found["alias"] else found[0], sql)


def settle_code(manifest: Manifest, results: RunResults | None) -> None:
    """Leaves each node and each result with the model's own SQL, or with none if that is not known."""
    ran = {result.unique_id: result for result in results.results} if results else {}
    is_current = bool(results and results.metadata.invocation_id == manifest.metadata.invocation_id)
    is_empty, is_sample = (bool(results.args.empty), bool(results.args.sample)) if results else (False, False)
    for result in ran.values():
        is_sliced = is_sample or bool(result.batch_results)
        result.compiled_code = result.compiled_code and without_filters(
            result.compiled_code, is_empty=is_empty, is_sliced=is_sliced
        )
    # Fusion takes a model's SQL from whatever file lies in `target/compiled`, also if it did not compile the model.
    compiled = {key for key in ran if is_current and key.startswith(("model.", "snapshot."))}
    for node in filter(_has_code, manifest.nodes.values()):
        own = ran[node.unique_id] if node.unique_id in compiled else None
        if manifest.metadata.is_fusion and not own:
            node.compiled_code, node.may_be_stale = None if compiled else node.compiled_code, True
        elif own and own.batch_results and own.compiled_code:
            node.compiled_code = own.compiled_code
        if node.compiled_code:
            flags = (
                {"is_empty": is_empty, "is_sliced": is_sample} if is_current and not (own and own.batch_results) else {}
            )
            node.compiled_code = without_filters(node.compiled_code, **flags)


def _has_code(node: Node) -> bool:
    return node.is_table and node.resource_type in ("model", "snapshot")
