"""A column without a description shows that of the column which it copies unchanged."""

from collector.queries.context import QueryContext
from graph.read.inventory import Inventory
from model.datasets.names import Node
from model.datasets.schemas import with_members
from model.lineage.copies import originals
from model.output.answers import named
from model.output.datasets import DatasetPage


def with_inherited_descriptions(context: QueryContext, page: DatasetPage) -> DatasetPage:
    view = context.stores.views.current()
    bare = {(named(page), column["name"]): column for column in page["columns"] if not column["description"]}
    chains = originals(view, bare, lambda table: context.scope.allows(table.namespace))
    tables = {table for chain in chains.values() for table, _ in chain}
    schemas = Inventory(context.stores.database).schemas(tables) if tables else {}
    texts: dict[Node, str | None] = {
        (table, f.name): f.description for table, fields in schemas.items() for f in with_members(fields)
    }
    for node, column in bare.items():
        if nearest := next((original for original in chains[node] if texts.get(original)), None):
            column["description"], column["inheritedFrom"] = texts[nearest], view.place(nearest)
    return page
