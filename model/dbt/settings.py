"""What decides the rows of a dbt table besides its SQL: its configuration, its hooks, and a seed's file.

Every setting counts unless it is listed as harmless. Each is a text in one spelling, which is empty if it is not set.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from model.datasets.names import key_of
from model.dbt.facets import IMPORTER, REBUILT, ModelFacet, read
from model.events.facets import Facet, producer_of
from model.events.redaction import may_hold_secret
from model.sql.commands import is_harmless
from model.sql.grants import grants_in

Settings = dict[str, str]
Json = dict[str, Any]

# Among recorded settings, it says that one which is absent was not set. Otherwise that one is not known.
_ALL = "*"
# What `configs.py` adds to a configuration.
BRANCH, FILES, UNPROVEN = "is_incremental()", "its files", "its SQL may be stale"
# What the check adds: since when a node's files, and the project's hooks, are known to be as they are, and when the
# node was last built from their folder.
UNCHANGED_SINCE, HOOKS_SINCE, RAN_HERE = _AGES = "unchanged since", "hooks unchanged since", "ran here at"
LATEST_VIEW = "is the view of a latest version"
PROJECT_HOOKS = ("on-run-start", "on-run-end")
NOT_COMPILED, FORMULA = "-not-compiled", "the formula "
# There is one of these for each column, input or variable, and one that comes or goes shows in the code.
OF_A_COLUMN, OF_AN_INPUT, VARIABLE = "data_type of ", "event_time of ", "variable "
OF_THE_ENVIRONMENT = VARIABLE + "$"
NOT_AT_HAND = "the project's files are not at hand"
# And one for each privilege and grantee, which only hurts when it goes.
_GRANT = "grant of "

_HARMLESS = frozenset(
    name
    for names in (
        # They make the table's name, which is compared.
        "alias database dataset enabled latest_version_pointer project schema target_database target_schema",
        # They describe it, or say who may read it.
        "access constraints contract databricks_tags deprecation_date description docs "
        "freshness grant_access_to group labels labels_from_meta lf_grants lf_tags_config meta owner "
        "persist_docs policy_tags resource_tags secure table_tag tags",
        # They say where or how fast it is built.
        "cluster_id compute_region concurrent_batches create_notebook databricks_compute dataproc_cluster_name "
        "http_path job_cluster_config job_execution_timeout_seconds on_configuration_change on_error query_tag "
        "query_tags reservation snowflake_warehouse static_analysis submission_method timeout tmp_relation_type "
        "unique_tmp_table_suffix work_group",
        # They say how it is laid out.
        "as_columnstore automatic_clustering backup bind bucket_count bucketed_by buckets cluster_by clustered_by "
        "dist indexes kms_key_name sort sort_type transient unlogged write_compression zorder",
    )
    for name in names.split()
)
_PARTITIONS = ("partition_by", "partitioned_by", "liquid_clustered_by", "auto_liquid_cluster", "partition range")
_BY_ROW = ("append", "merge", "delete+insert")  # the strategies to which partitions are only layout
_OF_A_BATCH = ("event_time", "batch_size", "lookback", "begin")
_LISTS_OF_COLUMNS = (
    *("unique_key", "merge_update_columns", "merge_exclude_columns", "overwrite_columns"),
    *("check_cols", "updated_at", "strategy", "event_time", "batch_size", "lookback", *_PARTITIONS),
)
# These do nothing for a table that is built anew each time.
_OF_AN_INCREMENT = (
    *("incremental_strategy", "incremental_predicates", "on_schema_change", "full_refresh", "partitions"),
    *("delete_condition", "update_condition", "insert_condition", "skip_matched_step", "skip_not_matched_step"),
    *("matched_condition", "not_matched_condition", "not_matched_by_source_action", "not_matched_by_source_condition"),
    *("begin", "hard_deletes", "dbt_valid_to_current", *_LISTS_OF_COLUMNS),
)
# Another value of these changes rows. One of any other may do anything or nothing, and may hold a secret, so only its
# hash is kept.
_OF_ROWS = frozenset({"materialized", "file", *_OF_AN_INCREMENT})
_TOLD_BY_DBT_OL = (
    *("materialized", "incremental_strategy", "unique_key", "incremental_predicates", "partition_by"),
    *("on_schema_change", "full_refresh", "event_time", "batch_size", "lookback", "begin"),
)
_HOOKS = ("pre-hook", "post-hook", "sql_header", *PROJECT_HOOKS)
_BUILT_ANEW = "built anew"
_DEFAULTS = {"delimiter": ",", "hard_deletes": "ignore", "full_refresh": False}
_EXPRESSION = re.compile(r"\{\{.*?\}\}")
_THIS = re.compile(r"\{\{-?\s*this\s*-?\}\}")
_CHECKSUM = re.compile(r"[0-9a-f]{16}")


class Differences(NamedTuple):
    # The settings that change the table's rows, as texts: before and after.
    rows: tuple[str, str] | None
    # Why else the table may change.
    doubts: list[str]


class Builds(NamedTuple):
    """What the events show of a table besides its settings.

    It and its readers were all built since `last_run`, from the folder that is checked. `other_verbs` are those of
    the statements that ran with it and are not dbt's own.
    """

    by_dbt: bool = False
    last_run: int | None = None
    other_verbs: frozenset[str] = frozenset()


class _SettingsFacet(Struct):
    settings: Settings = {}
    # Each is a hash, a space and a name. As a member, a name such as `password` would have its hash masked.
    hashes: list[str] | None = None


def settings_of(config: Json, checksum: str | None) -> Settings:
    """`checksum` is that of a seed's file."""
    config = _in_one_spelling(config)
    kind = config.get("materialized")
    counted = (name for name in config if _counts(name, config) and config[name] != _DEFAULTS.get(name))
    settings = {name: text for name in counted if (text := _text(name, config[name]))}
    # A table and a view have the same rows.
    settings |= {"materialized": _BUILT_ANEW} if kind in REBUILT else {}
    return settings | ({"file": checksum[:16]} if checksum else {})


def facet_members(settings: Settings) -> Json:
    """As the import records them."""
    return {
        "settings": {name: text for name, text in settings.items() if name in _OF_ROWS},
        "hashes": [f"{text} {name}" for name, text in settings.items() if name not in _OF_ROWS],
    }


def recorded_settings(facets: dict[str, Facet]) -> Settings:
    """Those of the latest import, and the few that dbt-ol has reported since."""
    facet, model = read(_SettingsFacet, facets.get("dbt_settings")), facets.get("dbt_model")
    hashes = (entry.partition(" ") for entry in facet.hashes or ())
    settings = {name: "" if text == _DEFAULTS.get(name) else text for name, text in facet.settings.items()}
    settings |= {name: text for text, _, name in hashes}
    settings |= {} if facet.hashes is None else {_ALL: ""}
    config = read(ModelFacet, model).config
    if not (model and config.materialized):
        return settings
    told = settings_of({"materialized": config.materialized, **msgspec.to_builtins(config.incremental or {})}, None)
    if producer_of(model) == IMPORTER or not config.incremental:
        return settings | {"materialized": told["materialized"]}
    if branch := settings.get(BRANCH):  # The latest run may have been a full refresh.
        settings[BRANCH] = branch.removesuffix(NOT_COMPILED) + NOT_COMPILED
    reported = (name for name in _TOLD_BY_DBT_OL if not settings.get(name, "").startswith(FORMULA))
    return settings | {name: told.get(name, "") for name in reported}


def differences(recorded: Settings, proposed: Settings, builds: Builds, *, has_header: bool) -> Differences:
    """`has_header` says of a seed that its columns are compared too."""
    names = [name for name in proposed | recorded if _is_compared(name, recorded, proposed)]
    changed = [name for name in names if recorded.get(name, "") != proposed.get(name, "")]
    known = [name for name in changed if name in recorded or _ALL in recorded]
    of_rows = [name for name in known if name in _OF_ROWS]
    if "materialized" in of_rows:
        of_rows = ["materialized"]
    before, after = ("; ".join(f"{n}: {side.get(n) or 'none'}" for n in of_rows) for side in (recorded, proposed))
    doubts = [_doubt_on(name) for name in known if name not in _OF_ROWS]
    if "file" in changed and not has_header:
        doubts.append("its file has changed and was not found, so its columns are not compared")
    # A table that no dbt run is known to have built has no settings to differ from.
    unknown = [n for n in changed if n not in known and proposed[n] != _BUILT_ANEW and (recorded or builds.by_dbt)]
    if _has_run(proposed.get(HOOKS_SINCE, ""), builds):
        unknown = [name for name in unknown if name not in PROJECT_HOOKS]
    if _has_run(proposed.get(UNCHANGED_SINCE, ""), builds):
        unknown = [name for name in unknown if not name.startswith(OF_A_COLUMN)]
    elif "file" in proposed and "file" not in recorded:
        unknown.append("file")
    if unknown and not of_rows:
        listed = ", ".join(f"`{name}`" for name in unknown)
        doubts.append(f"no import has recorded its {listed}; run `upriver dbt import --no-runs` on what is deployed")
    doubts += () if is_imported(recorded) else _lost_hooks(proposed, builds)
    return Differences((before, after) if of_rows else None, [*doubts, *_doubts_on_code(recorded, proposed)])


def is_imported(recorded: Settings) -> bool:
    return _ALL in recorded


def harmful_statements(hooks: Any) -> list[str]:
    return [text for text in _hook_texts(hooks) if not is_harmless(_EXPRESSION.sub("x", text))]


def granted_by(hooks: Any) -> Json:
    """As settings. What a hook grants on its own model equals the same in `grants`."""
    statements = (each for text in _hook_texts(hooks) for each in _THIS.sub("this", text).split(";"))
    return {
        f"{_GRANT}{privilege}{f' on {table}' * (table != 'this')} to {grantee}": True
        for statement in statements
        for privilege, table, grantee in grants_in(statement)
    }


def _hook_texts(hooks: Any) -> list[str]:
    listed = hooks if isinstance(hooks, list) else [hooks]
    return _texts([hook.get("sql") if isinstance(hook, dict) else hook for hook in listed])


def _lost_hooks(proposed: Settings, builds: Builds) -> Iterator[str]:
    """Where it still has a hook or macros of its own, no import has recorded those, which is a doubt already."""
    grants = any(name.startswith(_GRANT) for name in proposed)
    verbs = sorted(builds.other_verbs - {"grant"} if grants else builds.other_verbs)
    if verbs and not any(map(proposed.get, ("pre-hook", "post-hook", "macros"))):
        yield (
            f"its last build also ran {', '.join(verbs).upper()}, and it has no such hook or grant now; "
            "run `upriver dbt import --no-runs` on what is deployed"
        )


def digest(value: object) -> str:
    return f"{key_of(msgspec.json.encode(value, order='sorted')):x}" if value else ""


def _doubt_on(name: str) -> str:
    if name.startswith(_GRANT):
        return f"its `{name}` is gone since the last import, which may lock a reader out"
    if name.startswith(OF_THE_ENVIRONMENT):
        return f"its `{name}` is not that of the last import; import and check with the value that production has"
    return f"its `{name}` is not that of the last import"


def _has_run(since: str, builds: Builds) -> bool:
    """dbt-ol sends no checksum. What was in a folder before the last run from that folder is what is deployed."""
    return builds.last_run is not None and since.isdecimal() and float(since) < builds.last_run


def _in_one_spelling(config: Json) -> Json:
    """dbt and its adapters have two names for some settings."""
    config = {name: value for name, value in config.items() if value is not None}
    synonyms = {"predicates": "incremental_predicates", "pre_hook": "pre-hook", "post_hook": "post-hook"}
    if config.get("materialized") == "incremental":
        synonyms["strategy"] = "incremental_strategy"
    for synonym, name in synonyms.items():
        if value := config.pop(synonym, None):
            config[name] = config.get(name) or value
    if config.pop("invalidate_hard_deletes", None):
        config.setdefault("hard_deletes", "invalidate")
    if config.get("on_schema_change") != "sync_all_columns":  # The others take no column away.
        config.pop("on_schema_change", None)
    grants = config.pop("grants", None)
    for privilege, grantees in grants.items() if isinstance(grants, dict) else ():
        config |= {f"{_GRANT}{privilege.lstrip('+')} to {each}".lower(): True for each in _texts(grantees)}
    config |= granted_by(config.get("pre-hook")) | granted_by(config.get("post-hook"))
    if config.pop("copy_grants", None):
        config[_GRANT + "all that was granted before"] = True
    if "engine" in config:  # ClickHouse's engines merge the rows of one partition.
        config["engine"] = [config["engine"], config.get("partition_by")]
    if isinstance(by := config.get("partition_by"), dict) and isinstance(bounds := by.get("range"), dict):
        config["partition range"] = [f"{name} {bound}" for name, bound in bounds.items()]
    return config


def _counts(name: str, config: Json) -> bool:
    kind, strategy = config.get("materialized"), config.get("incremental_strategy")
    if name in _HARMLESS:
        return False
    if name in _OF_A_BATCH:
        return strategy == "microbatch" and kind == "incremental"
    if name in _PARTITIONS and kind in ("incremental", "snapshot", *REBUILT):
        # By default Athena overwrites what it is `partitioned_by`, and the adapters that have `partition_by` do not.
        return kind == "incremental" and strategy not in _BY_ROW and bool(strategy or name == "partitioned_by")
    return kind not in REBUILT or name not in _OF_AN_INCREMENT


def _text(name: str, value: Any) -> str:
    if name in (BRANCH, FILES, UNPROVEN, *_AGES):
        return str(value)
    if name in _HOOKS:
        return digest(harmful_statements(value))
    if name not in _OF_ROWS:
        kept = {key: each for key, each in value.items() if each is not None} if isinstance(value, dict) else value
        return digest(kept if isinstance(kept, dict | list | str) else [kept])
    if name in _LISTS_OF_COLUMNS:
        return _partitions(value) if isinstance(value, dict) else _names(value)
    text = (" and " if name == "incremental_predicates" else ", ").join(sorted(_texts(value)))
    return digest(text) if may_hold_secret(text.encode()) else text


def _is_compared(name: str, recorded: Settings, proposed: Settings) -> bool:
    if name == "file":
        return all(_CHECKSUM.fullmatch(side.get(name, "")) for side in (recorded, proposed))
    if name.startswith(_GRANT):
        return name in recorded
    if name.startswith(VARIABLE) and _lacks_value(name, recorded, proposed):
        return False
    if name.startswith((OF_A_COLUMN, OF_AN_INPUT, VARIABLE)):
        return name in proposed and (name in recorded or _ALL not in recorded)
    if proposed.get(name, "").startswith(FORMULA):
        return _ALL in recorded
    return name not in (_ALL, BRANCH, FILES, UNPROVEN, LATEST_VIEW, *_AGES)


def _lacks_value(variable: str, recorded: Settings, proposed: Settings) -> bool:
    return digest(NOT_AT_HAND) in (recorded.get(variable), proposed.get(variable))


def _doubts_on_code(recorded: Settings, proposed: Settings) -> Iterator[str]:
    """Where the compiled SQL, or dbt's checksum, does not show what the project's files say."""
    if "file" in recorded and "file" in proposed and not _is_compared("file", recorded, proposed):
        yield "dbt has no checksum of so large a seed; import and check with the target folder inside the project"
    for name in (name for name in proposed if name.startswith(VARIABLE) and name in recorded):
        if _lacks_value(name, recorded, proposed):
            where = "it set" if name.startswith(OF_THE_ENVIRONMENT) else "the target folder inside the project"
            yield f"its `{name}` is in no artifact; import and check with {where}"
    if LATEST_VIEW in proposed and not recorded:
        yield "dbt-ol does not report the view of a latest version; run `upriver dbt import --no-runs`"
    if UNPROVEN in proposed and recorded.get(FILES) != proposed.get(FILES):
        yield "its compiled SQL may be left from an earlier command; keep the run_results.json of a whole `dbt compile`"
    if (old := recorded.get(BRANCH)) and (new := proposed.get(BRANCH)):
        is_same = old.removesuffix(NOT_COMPILED) == new.removesuffix(NOT_COMPILED)
        if not is_same and any(side.endswith(NOT_COMPILED) for side in (old, new)):
            yield "what it does under `is_incremental()` has changed, and one side was compiled as a first build"


def _partitions(by: Json) -> str:
    """BigQuery's are an object, and dbt-ol puts other adapters' columns into one too."""
    return _names(by.get("columns")) or f"{_names(by.get('field'))} by {_names(by.get('granularity')) or 'day'}"


def _names(value: Any) -> str:
    return ", ".join(sorted(name.strip().lower() for text in _texts(value) for name in text.split(",")))


def _texts(value: Any) -> list[str]:
    """dbt takes one text where it takes a list."""
    items = value if isinstance(value, list) else [value]
    return [text for item in items if item is not None and (text := " ".join(str(item).split()))]
