"""What uses a project's tables and sends no events: exposures, the semantic layer, functions and hooks.

- An `exposure` uses every column of its tables, and through a metric or a saved query those of the semantic models.
- A `semantic_model` uses the columns of its entities, dimensions and measures.
- A `metric` uses those of its measures, its time dimension and its filters, and a `time_spine` its dates.
- A `batch` uses the `event_time` of each input.
- A `hook` or a `function` uses every column of the tables that it reads, as does an expression that does not parse.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from model.datasets.mapping import Table
from model.datasets.names import Name
from model.datasets.table_names import dialect_of
from model.dbt.artifacts import Manifest, Metric, Node, SemanticModel
from model.dbt.configs import hooks_of
from model.dbt.macros import Macros
from model.dbt.settings import Json
from model.sql.cached import analysed

# By table, in lower case: the columns that are needed, or None for all.
Needs = dict[str, frozenset[str] | None]

_ANY_TABLE = Table(Name("dbt", "t"), partial=True)
_JINJA = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_REFERENCE = re.compile(r"""\b(ref|source)\(\s*+(?:["']\w++["']\s*+,\s*+)?["'](\w++)""")
_READ = re.compile(r"\b(?:from|join|using|clone)\s++(?:[\w-]++\.)?(\w++\.\w++)(?!\.)")
_THIS = r"\{\{\s*this\s*\}\}"
_READS_THIS = re.compile(rf"\b(?:from|join|using|clone)\s+{_THIS}", re.IGNORECASE)
_WRITES_THIS = re.compile(rf"\b(?:delete\s+from|update|into|table)\s+{_THIS}", re.IGNORECASE)


def exposures_by_table(manifest: Manifest) -> dict[str, list[Json]]:
    """The entries of each table's `dbt_exposures` facet, by its name in lower case."""
    found: dict[str, list[Json]] = defaultdict(list)
    for entry, needs in _Readers(manifest).all():
        for table, columns in needs.items():
            found[table].append(entry if columns is None else entry | {"columns": sorted(columns)})
    return found


class _Readers:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._macros = manifest, Macros(manifest)
        self._needs = cache(self._needs_of)
        self._by_mention: dict[str, list[str]] = defaultdict(list)
        for key, node in manifest.tables.items():
            self._by_mention[".".join(node.parts[-2:]).lower()].append(key)
        for key, node in (manifest.nodes | manifest.sources).items():
            if node.resource_type != "test":
                self._by_mention[f"{'source' if key in manifest.sources else 'ref'} {node.name}"].append(key)

    def all(self) -> Iterator[tuple[Json, Needs]]:
        manifest = self._manifest
        for key, exposure in manifest.exposures.items():
            entry = _entry(key, exposure.name, exposure.type) | {"url": exposure.url}
            if owner := exposure.owner:
                emails = [owner.email] if isinstance(owner.email, str) else owner.email or []
                entry["owner"] = {"name": owner.name, "email": ", ".join(emails) or None}
            yield entry, _united(map(self._needs, exposure.depends_on.nodes))
        for key, model in manifest.semantic_models.items():
            yield _entry(key, model.name, "semantic_model"), self._needs(key)
        for key, metric in manifest.metrics.items():
            yield _entry(key, metric.name, "metric"), self._of_metric(metric)
        for key, function in manifest.functions.items():
            yield _entry(key, function.name, "function"), self._whole(function.depends_on.nodes)
        for key, node in manifest.nodes.items():
            if node.raw_config.get("incremental_strategy") == "microbatch" and node.is_built_here:
                yield _entry(f"batches.{key.partition('.')[2]}", f"batches of {node.name}", "batch"), self._times(node)
            if node.resource_type == "operation" or node.is_built_here:
                yield _entry(f"hook.{key.partition('.')[2]}", f"hooks of {node.name}", "hook"), self._of_hooks(node)
            if (manifest.metrics or manifest.semantic_models) and (columns := _time_spine_columns(node)):
                yield _entry(f"time_spine.{key.partition('.')[2]}", node.name, "time_spine"), self._some([key], columns)

    def _needs_of(self, key: str) -> Needs:
        """Whoever asks for a metric may group it by any dimension."""
        if model := self._manifest.semantic_models.get(key):
            elements = (*model.entities, *model.dimensions, *model.measures)
            return self._some(model.depends_on.nodes, [element.sql for element in elements])
        if metric := self._manifest.metrics.get(key):
            through = filter(self._is_semantic, metric.depends_on.nodes)
            return _united([self._of_metric(metric), *map(self._needs, through)])
        if query := self._manifest.saved_queries.get(key):
            return _united(map(self._needs, query.depends_on.nodes))
        return self._whole([key])

    def _is_semantic(self, key: str) -> bool:
        return key in self._manifest.semantic_models or key in self._manifest.metrics

    def _of_metric(self, metric: Metric) -> Needs:
        found = []
        for key in metric.depends_on.nodes:
            if model := self._manifest.semantic_models.get(key):
                found.append(self._some(model.depends_on.nodes, _expressions(metric, model)))
            elif other := self._manifest.metrics.get(key):
                found.append(self._of_metric(other))
            else:  # Before dbt 1.6, a metric was defined on a model.
                found.append(self._whole([key]))
        return _united(found)

    def _of_hooks(self, node: Node) -> Needs:
        """A hook that only changes its own model's table changes with that model."""
        statements = [node.raw_code or ""] if node.resource_type == "operation" else hooks_of(node)
        texts = [*statements, *self._macros.called_by(" ".join(statements))]
        text = " ".join(texts)
        words = _READ.findall(re.sub(r'["`\[\]]', "", text).lower())
        words += map(" ".join, _REFERENCE.findall(text))
        keys = {key for word in words for key in self._by_mention.get(word, ())} - {node.unique_id}
        parts = (part for text in texts for part in text.split(";"))
        copies_this = any(_READS_THIS.search(part) and not _WRITES_THIS.search(part) for part in parts)
        return self._whole([*keys, node.unique_id] if copies_this else keys)

    def _times(self, node: Node) -> Needs:
        """The columns by which dbt cuts a model's inputs into batches, which its SQL need not name."""
        inputs = self._manifest.tables_behind(node.depends_on.nodes)
        times = ((each.unique_id, each.raw_config.get("event_time")) for each in inputs)
        return _united(self._some([key], [str(time)]) for key, time in times if time)

    def _whole(self, keys: Iterable[str]) -> Needs:
        return dict.fromkeys(node.table.lower() for node in self._manifest.tables_behind(keys))

    def _some(self, keys: list[str], expressions: Iterable[str]) -> Needs:
        columns = _columns_in(expressions, self._manifest.metadata.adapter_type)
        tables = self._manifest.tables
        return _united({tables[key].table.lower(): columns} if key in tables else self._whole([key]) for key in keys)


def _entry(key: str, name: str, kind: str | None) -> Json:
    return {"unique_id": key, "name": name, "type": kind}


def _united(several: Iterable[Needs]) -> Needs:
    united: Needs = {}
    for table, columns in (pair for needs in several for pair in needs.items()):
        known = united.get(table, frozenset())
        united[table] = None if columns is None or known is None else known | columns
    return united


def _expressions(metric: Metric, model: SemanticModel) -> Iterator[str]:
    """Those of the model's elements that the metric names anywhere, of its time, and of its own."""
    texts = list(_texts(metric.type_params, metric.filter))
    named = {word for _, text in texts for word in re.findall(r"\w+", text.replace("__", " "))}
    measures = [measure for measure in model.measures if measure.name in named]
    named |= {
        text
        for _, text in _texts(model.defaults, *((m.agg_time_dimension, m.non_additive_dimension) for m in measures))
    }
    yield from (each.sql for each in (*model.entities, *model.dimensions, *measures) if each.name in named)
    yield from (_JINJA.sub("NULL", text) for key, text in texts if key == "where_sql_template")
    if isinstance(own := metric.type_params.get("metric_aggregation_params"), dict):
        yield str(own.get("expr") or metric.type_params.get("expr") or metric.name)


def _texts(*values: Any, key: str = "") -> Iterator[tuple[str, str]]:
    for value in values:
        if isinstance(value, dict):
            yield from (pair for name, member in value.items() for pair in _texts(member, key=name))
        elif isinstance(value, list | tuple):
            yield from _texts(*value, key=key)
        elif isinstance(value, str):
            yield key, value


def _time_spine_columns(node: Node) -> list[str]:
    if not node.time_spine:
        return ["date_day"] if node.name == "metricflow_time_spine" and node.is_table else []
    grains = node.time_spine.custom_granularities
    return [node.time_spine.standard_granularity_column, *(grain.column_name or grain.name for grain in grains)]


def _columns_in(expressions: Iterable[str], adapter: str | None) -> frozenset[str] | None:
    """None if one is not understood."""
    dialect = dialect_of(adapter, ())
    columns: set[str] = set()
    for expression in expressions:
        statements = analysed(f"select ({expression}\n) as result from t", dialect, [_ANY_TABLE])
        if isinstance(statements, str) or len(statements) != 1 or not statements[0].is_whole:
            return None
        if any(use.possibly_all for use in statements[0].uses):
            return None
        columns.update(column for use in statements[0].uses for column in use.columns)
    return frozenset(columns)
