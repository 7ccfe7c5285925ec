"""The artifacts of a made-up dbt project of any size, and its true column edges."""

import json
import random
from typing import NamedTuple

NAMESPACE = "postgres://warehouse:5432"
GENERATED_AT = "2026-01-01T00:00:00Z"
LAYERS = 8


class Table(NamedTuple):
    id: str
    schema: str
    name: str

    @property
    def relation(self):
        return f'"shop"."{self.schema}"."{self.name}"'

    @property
    def dataset(self):
        return f"shop.{self.schema}.{self.name}"


def staging(fields, source):
    """SQL in the style of dbt's own guide, and the sources of each column."""
    cleaned = ",\n        ".join(f"coalesce(raw_{column}, 0) as {column}" for column in fields)
    sql = f"""with source as (
    select * from {source.relation}
),
renamed as (
    select
        id,
        {cleaned}
    from source
    where id is not null
)
select * from renamed"""
    return sql, {"id": [(source, "id")]} | {column: [(source, f"raw_{column}")] for column in fields}


def mart(fields, left, right):
    kept, mixed = fields[: len(fields) * 7 // 10], fields[len(fields) * 7 // 10 :]
    sums = ", ".join(f"sum({column}) as {column}" for column in mixed)
    selected = [f"facts.{column}" for column in ("id", *kept)]
    selected += [f"facts.{column} + coalesce(totals.{column}, 0) as {column}" for column in mixed]
    listed = ",\n        ".join(selected)
    sql = f"""with facts as (
    select * from {left.relation}
),
totals as (
    select id, {sums} from {right.relation} group by id
),
final as (
    select
        {listed}
    from facts
    left join totals on totals.id = facts.id
)
select * from final"""
    sources = {column: [(left, column)] for column in ("id", *kept)}
    return sql, sources | {column: [(left, column), (right, column)] for column in mixed}


def write_project(target, models, column_count=20):
    """Returns the edges, each as source, its column, target and its column."""
    chance, width = random.Random(1), max(2, models // LAYERS)
    sources = [Table(f"source.shop.raw.table_{number}", "raw", f"table_{number}") for number in range(width)]
    built = [Table(f"model.shop.model_{number}", "analytics", f"model_{number}") for number in range(models)]
    nodes, edges, fields = {}, set(), [f"field_{number}" for number in range(column_count)]
    for number, table in enumerate(built):
        below = built[(number // width - 1) * width : number // width * width]
        parents = chance.sample(below, 2) if number >= width else [sources[number]]
        sql, columns = (mart if number >= width else staging)(fields, *parents)
        nodes[table.id] = _node(table, "model", parents) | {"compiled_code": sql, "alias": table.name}
        edges |= {(s.dataset, c, table.dataset, column) for column, found in columns.items() for s, c in found}
    declared = {table.id: _node(table, "source", []) | {"identifier": table.name} for table in sources}
    _write(target, "manifest", 12, nodes=nodes, sources=declared, **_maps(nodes | declared))
    _write(
        target,
        "catalog",
        1,
        nodes={table.id: _stored(table, fields) for table in built},
        sources={table.id: _stored(table, [f"raw_{column}" for column in fields]) for table in sources},
    )
    return edges


def _node(table, kind, parents):
    return {
        "unique_id": table.id,
        "resource_type": kind,
        "package_name": "shop",
        "source_name": "raw",
        "name": table.name,
        "database": "shop",
        "schema": table.schema,
        "relation_name": table.relation,
        "path": f"{table.name}.sql",
        "original_file_path": f"models/{table.name}.sql",
        "language": "sql",
        "description": f"What {table.name} holds",
        "columns": {"id": {"name": "id", "description": "The key"}},
        "config": {"materialized": "table"} if parents else {},
        "depends_on": {"nodes": [parent.id for parent in parents]},
    }


def _maps(nodes):
    parents = {key: node["depends_on"]["nodes"] for key, node in nodes.items()}
    children = {key: [] for key in nodes}
    for key, above in parents.items():
        for parent in above:
            children[parent].append(key)
    return {"parent_map": parents, "child_map": children}


def _stored(table, columns):
    return {
        "unique_id": table.id,
        "metadata": {"type": "BASE TABLE", "database": "shop", "schema": table.schema, "name": table.name},
        "columns": {name: {"name": name, "type": "bigint", "index": at} for at, name in enumerate(["id", *columns])},
    }


def _write(target, kind, version, **members):
    metadata = {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{kind}/v{version}.json",
        "dbt_version": "1.11.0",
        "generated_at": GENERATED_AT,
        "project_name": "shop",
        "adapter_type": "postgres",
    }
    (target / f"{kind}.json").write_text(json.dumps({"metadata": metadata, **members}))
