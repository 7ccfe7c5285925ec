"""One pass over a plan, from its leaves to its root, that builds the algebra."""

from itertools import islice

from msgspec.structs import replace

from model.datasets.mapping import Reason
from model.datasets.names import Name
from model.plan import algebra as plan
from model.plan.algebra import Attribute, Query, Trait
from model.spark_plan import functions, generators, merges, rules
from model.spark_plan.calls import each
from model.spark_plan.expressions import NODE, Around, Notes, Reader, unknown
from model.spark_plan.functions import Function, Functions
from model.spark_plan.nodes import READ, Node, Tree, fields_of, fold, id_of, kind_of, name_of, type_of
from model.spark_plan.relations import Heading, Leaf, Outline, Output, Rows, Term, scope_of
from model.spark_plan.targets import ROW_LEVEL_WRITES, WRITES
from model.spark_plan.text import Text, cut

RULES: dict[str, rules.Rule] = {
    **each(rules.project, "Project TakeOrderedAndProject"),
    **each(rules.filter_rows, "Filter TypedFilter"),
    **each(rules.sort, "Sort"),
    **each(rules.limit, "GlobalLimit LocalLimit CollectLimit Offset Tail"),
    **each(rules.deduplicate, "Distinct Deduplicate DeduplicateWithinWatermark"),
    **each(rules.join, "Join BroadcastHashJoin ShuffledHashJoin SortMergeJoin BroadcastNestedLoopJoin"),
    **each(rules.join, "CartesianProduct"),
    **each(rules.lateral_join, "LateralJoin"),
    **each(rules.aggregate, "Aggregate HashAggregate ObjectHashAggregate SortAggregate AggregateInPandas"),
    **each(rules.window, "Window WindowInPandas"),
    **each(rules.union, "Union"),
    **each(rules.intersect_or_except, "Intersect Except"),
    **each(rules.evaluate_python, "BatchEvalPython ArrowEvalPython"),
    **each(rules.map_rows, "MapInPandas MapInArrow PythonMapInArrow FlatMapGroupsInPandas FlatMapGroupsInArrow"),
    **each(rules.map_rows, "FlatMapCoGroupsInPandas FlatMapCoGroupsInArrow FlatMapGroupsInPandasWithState"),
    **each(rules.map_rows, "TransformWithStateInPandas MapElements MapPartitions MapGroups CoGroup"),
    **each(rules.map_rows, "FlatMapGroupsWithState TransformWithState ScriptTransformation"),
    **each(rules.deserialize, "DeserializeToObject"),
    **each(rules.serialize, "SerializeFromObject"),
    **each(rules.append_columns, "AppendColumns AppendColumnsWithObject"),
    **each(generators.generate, "Generate BatchEvalPythonUDTF ArrowEvalPythonUDTF"),
    **each(generators.expand, "Expand"),
    **each(rules.scan_cache, "InMemoryTableScan"),
    **dict.fromkeys(WRITES, rules.write),
    **each(merges.merge_rows, "MergeRows"),
    **each(merges.delta_merge, "MergeIntoCommand MergeIntoCommandEdge"),
    **each(merges.delta_update, "UpdateCommand UpdateCommandEdge"),
    **each(merges.delta_delete, "DeleteCommand DeleteCommandEdge"),
    **each(rules.moving("sample"), "Sample"),
    **each(rules.moving("limit"), "WindowGroupLimit"),
    **each(rules.repartition, "Repartition RepartitionByExpression RebalancePartitions Coalesce"),
    **each(rules.repartition, "ShuffleExchange BroadcastExchange"),
    **each(rules.moving("other"), "EventTimeWatermark CollectMetrics"),
    **each(rules.wrapping("identifier", "desc", "isTempView"), "SubqueryAlias View ResolvedHint"),
    **each(rules.wrapping("plan", "cteDefs", "id", "underSubquery"), "WithCTE CTERelationDef Subquery"),
    **each(rules.wrapping("partitionColumns", "bucketSpec"), "WriteFiles"),  # Its parent repeats them.
    **each(rules.wrapping("preprocessingRules", "isSubquery", "supportsColumnar"), "AdaptiveSparkPlan"),
    **each(rules.wrapping(), "WholeStageCodegen InputAdapter ColumnarToRow RowToColumnar ReturnAnswer"),
}
READS = frozenset({
    "LogicalRelation", "HiveTableRelation", "DataSourceV2Relation", "DataSourceV2ScanRelation",
    "StreamingDataSourceV2Relation", "StreamingDataSourceV2ScanRelation", "StreamingRelation",
})  # fmt: skip
SCANS = frozenset({"FileSourceScan", "BatchScan", "RowDataSourceScan", "HiveTableScan"})
LOCAL_ROWS = frozenset({"LocalRelation", "LocalTableScan"})
CONSTANT_ROWS = LOCAL_ROWS | {"OneRowRelation", "Range", "EmptyRelation"}
RDDS = frozenset({"LogicalRDD", "ExternalRDD", "RDDScan", "ExternalRDDScan"})
MAY_BE_FUNCTIONS = RDDS | LOCAL_ROWS | {kind for kind, rule in RULES.items() if rule is rules.map_rows}
# Columns that a source adds on request. They are in no dataset's schema.
METADATA = frozenset({"_metadata", "_file", "_pos", "_spec_id", "_partition", "_deleted", "_tmp_metadata_row_index"})
# Each RDD brings the plans of its sources, and those may have RDDs again.
MOST_EXPANSIONS = 200


class Walk:
    """Collects the leaves, and the ids that may be a function's, while it works out each operator's result."""

    def __init__(self, known: Functions, notes: Notes) -> None:
        self.function_ids: dict[str, None] = {}
        self._functions = known
        self._expansions = 0
        self.leaves: dict[str, Leaf] = {}
        self.notes = notes
        self.renumbered: set[str] = set()
        self.targets: set[str] = set()
        self.has_unseen_reads = False
        self._common_tables: dict[object, Rows] = {}

    def rows(self, tree: Tree, around: Around) -> Rows:
        return fold(tree, lambda node, children: self._visit(node, children, around))

    def _visit(self, node: Node, children: list[Rows], around: Around) -> Rows:
        read = Reader(node, children, around, self._subquery, self.notes)
        if not children:
            trees, is_optimised = _nested_plans(read)
            children += [self.rows(it, around._replace(optimised=around.optimised and is_optimised)) for it in trees]
            read.scope |= scope_of(children)
        rows = self._operator(read)
        rest, others = read.rest()
        if rest:
            rows.relation = plan.Opaque(read.kind + rest, (Query(rows.relation, others),))
        self._note_target(read.kind, node)
        if read.kind == "CTERelationDef":
            self._common_tables[node["id"]] = rows
        self.notes.budget.spend(NODE + len(around.outer) + len(rows.columns) + len(rows.hidden))
        headings = tuple([column.heading for column in rows.columns])
        below = tuple([it.outline for it in read.children + read.subqueries if it.outline])
        rows.outline = Outline(rows.kind, kind_of(node), rows.detail and cut(rows.detail), rows.leaf, headings, below)
        return rows

    def _operator(self, read: Reader) -> Rows:
        kind, children = read.kind, read.children
        if kind in MAY_BE_FUNCTIONS and (function := self._function(read)):
            children += [] if children else self._frames(function)
            return functions.applied(read, function, children)
        if kind in READS or kind in SCANS:
            return self._read(read)
        if kind in RULES and children:
            return RULES[kind](read, *children)
        return self._declared(read, _attributes_of(read.fields))

    def _declared(self, read: Reader, outputs: list[Node]) -> Rows:
        """An operator that lists its columns, and no expression for them."""
        kind, children = read.kind, read.children
        read.drop("output", "outputObjAttr")
        if kind == "InMemoryRelation" and children:
            return _renumbered("cache", read, outputs, children[0])
        if kind == "CTERelationRef" and (definition := self._common_tables.get(read.fields.pop("cteId"))):
            return _renumbered("other", read, outputs, definition)
        if kind in CONSTANT_ROWS:
            made = (plan.Call(f"{at} {it.get('dataType')}", traits=Trait.VOLATILE) for at, it in enumerate(outputs))
            columns = tuple(map(read.made, outputs, made))
            return Rows("values", read.project(plan.Opaque(read.name(), (Query(plan.OneRow()),)), columns), columns)
        self.has_unseen_reads |= not children
        if kind in RDDS:
            return rules.unexplained(read, "read", "RDD", outputs, Reason.OPAQUE)
        return rules.unexplained(read, "other", kind_of(read.fields), outputs)

    def _subquery(self, node: Node, around: Around) -> Rows:
        """A DataFrame or a view has its ids before the query does. Later ones were given while analysing the query."""
        before = len(self.leaves)
        result = self.rows(node["plan"], around._replace(listed=False))
        if own := node.get("exprId"):
            new = islice(reversed(self.leaves), len(self.leaves) - before)
            self.renumbered.update(key for key in new if int(key.split(":")[-1]) > own["id"])
        return result

    def _function(self, read: Reader) -> Function | None:
        if read.kind in RDDS or read.kind in LOCAL_ROWS:
            ids = [id_of(attribute["exprId"]) for attribute in _attributes_of(read.fields)]
        else:  # Spark renumbers a function's outputs in a self-join, but never its call.
            ids = [id_of(call["resultId"])] if "resultId" in (call := rules.call_in(read.fields)) else []
        self.function_ids.update(dict.fromkeys(ids))
        found = next((self._functions[key] for key in ids if key in self._functions), None)
        return found if found and self._expansions < MOST_EXPANSIONS else None

    def _frames(self, function: Function) -> list[Rows]:
        self._expansions += 1
        self.has_unseen_reads = True
        return [self.rows(it.plan, Around()) if it.plan else Rows("other", plan.OneRow()) for it in function.sources]

    def _read(self, read: Reader) -> Rows:
        node = read.fields
        relation = node["relation"][0] if isinstance(node.get("relation"), list) else node
        whole, table, stated = _attributes_of(relation), catalog_name(relation), node.pop(READ, None)
        shown = [tree[0] for tree in node.get("requestedAttributes") or node.get("output") or ()] or whole
        kept = [_stored(it) for it in whole or shown if it["name"] not in METADATA]
        ids, names = tuple([it.heading.id for it in kept]), tuple([it.heading.name for it in kept])
        if key := ids[0] if ids else None:
            listed = read.around.listed or (key in self.leaves and self.leaves[key].listed)
            pruned, scanned = read.kind in SCANS and relation is node, self._scanned(read, key, shown)
            self.leaves[key] = Leaf(ids, names, table, pruned, listed, stated=stated, scanned=scanned)
        is_whole = len(kept) == len(shown) and relation is node and "requestedAttributes" not in node
        # The name of the table stands for its description, and a filter above repeats those on its data.
        read.drop("output", "requestedAttributes", "dataCols", "partitionCols", "requiredSchema", "dataFilters")
        read.drop("relation", "catalogTable", "tableMeta", "tableIdentifier")
        self.notes.budget.spend(NODE * len(shown))
        rest, columns = Attribute(plan.REST), kept
        if not is_whole:
            known = frozenset(names)
            columns = [_stored(it) if name_of(it) in known else _added(read, it, rest) for it in shown]
            kept = [it for it in columns if it.heading.name in known]
        rows: plan.Relation = plan.Scan(Name("", key or ""), tuple([it.attribute for it in kept]), rest)
        rows = read.project(rows, columns) if len(kept) < len(columns) else rows
        if "partitionFilters" in node or "partitionPruningPred" in node:
            read.scope.update((it.heading.id, it) for it in columns)
            for condition in read.terms("partitionFilters", "partitionPruningPred"):
                rows = plan.Filter(rows, condition.value)
        return Rows("read", rows, tuple(columns), ".".join(table) or None, leaf=key)

    def _scanned(self, read: Reader, key: str, shown: list[Node]) -> tuple[str, ...] | None:
        """One DataFrame may be scanned twice, for other columns."""
        before = self.leaves[key].scanned if key in self.leaves else None
        if read.kind not in ("DataSourceV2ScanRelation", "BatchScan"):
            return before
        return tuple(sorted({*(before or ()), *map(name_of, shown)} - METADATA))

    def _note_target(self, kind: str, node: Node) -> None:
        """A statement that changes rows in place reads the very table it writes."""
        table = node.get("table") if kind in ROW_LEVEL_WRITES else node.get("target") if kind in RULES else None
        if isinstance(table, list):
            self.targets.update(id_of(attribute["exprId"]) for attribute in _attributes_of(table[-1]))


def _nested_plans(read: Reader) -> tuple[list[Tree], bool]:
    """The plans that a node holds as members rather than as children, and whether the optimiser has seen them."""
    if read.kind == "InMemoryRelation":
        cache = read.fields.pop("cacheBuilder", None) or {}
        tree = cache.get("logicalPlan") or cache.get("cachedPlan")
        return [tree] if tree else [], not cache.get("logicalPlan")
    if read.kind in ("AdaptiveSparkPlan", "InMemoryTableScan"):
        return read.take("inputPlan", "relation"), True
    if read.kind in WRITES:
        return read.take("query"), False
    return read.take("source", "target") if read.kind in RULES else [], False


def _stored(node: Node) -> Output:
    name, data_type = name_of(node), node.get("dataType")
    attribute, label = Attribute(name) if isinstance(data_type, str) else _with_members(name, data_type), Text(name)
    heading = Heading(id_of(node["exprId"]), name, type_of(data_type), name)
    return Output(attribute, Term(attribute, label, label, data_type), heading)


def _with_members(name: str, data_type: Node | str | None) -> Attribute:
    return Attribute(name, tuple([_with_members(str(it["name"]), it["type"]) for it in fields_of(data_type)]))


def _added(read: Reader, node: Node, row: Attribute) -> Output:
    """A column that is not stored is metadata, or an aggregate that the source computes."""
    name = name_of(node)
    return read.made(node, plan.marker(name, row) if name in METADATA else unknown(f"{read.kind}\t{name}", [row]))


def _attributes_of(node: Node) -> list[Node]:
    if "dataCols" in node:
        return [tree[0] for tree in (*node["dataCols"], *node["partitionCols"])]
    found = node.get("output") or ([node["outputObjAttr"]] if node.get("outputObjAttr") else [])
    return [tree[0] for tree in found] if isinstance(found, list) else []


def catalog_name(node: Node) -> tuple[str, ...]:
    table = node.get("catalogTable") or node.get("tableMeta") or {}
    identifier = table.get("identifier") or node.get("tableIdentifier") or {}
    return tuple(str(identifier[part]) for part in ("catalog", "database", "table") if identifier.get(part))


def _renumbered(kind: str, read: Reader, outputs: list[Node], source: Rows) -> Rows:
    """A cached frame or a common table gets new ids wherever it is used a second time."""
    known = scope_of([source])
    found = [known.get(id_of(output["exprId"])) for output in outputs]
    if len(outputs) == len(source.columns) and not all(found):
        found = list(source.columns)
    columns = tuple(
        read.define(output, replace(old.term, label=Text(name_of(output)))) if old else read.made(output, unknown(""))
        for output, old in zip(outputs, found, strict=True)
    )
    return Rows(kind, read.project(source.relation, columns), columns)
