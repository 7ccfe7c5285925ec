"""From what is mentioned of a Superset dataset to the columns of tables."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from model.datasets.mapping import Table
from model.datasets.names import Name
from model.datasets.schemas import Spelling
from model.events.findings import StatedUse
from model.readers.boards import Needs, united
from model.readers.connections import Connection
from model.readers.saved_sql import needs_of_expression, tables_of_query
from model.readers.superset import jinja
from model.readers.superset.answers import Dataset
from model.readers.superset.settings import Mention


class Queried:
    """A dataset as charts query it. Its `table` is a database's, or for a virtual one a view in `namespace`."""

    def __init__(self, dataset: Dataset, connection: Connection, namespace: str, others: Mapping[int, "Queried"]):
        self.dataset, self._others = dataset, others
        self.connection = connection.within(dataset.catalog, dataset.schema)
        self.query = jinja.plain(dataset.sql) if dataset.sql and dataset.sql.strip() else None
        # With its number, the name is unique, and SQL never mistakes it for a table's.
        view = Name(namespace, f"{dataset.table_name} ({dataset.id})")
        self.table = view if self.query else self.connection.stored(dataset.table_name)
        self.calculated = {
            c.column_name: c.expression for c in dataset.columns if c.expression and c.expression.strip()
        }
        self.stored = [column for column in dataset.columns if column.column_name not in self.calculated]
        self.metrics = {metric.metric_name: metric.expression for metric in dataset.metrics}
        self.times = [column.column_name for column in dataset.columns if column.is_dttm]
        self._names = tuple(column.column_name for column in self.stored)
        self._spelling = Spelling([*self._names, *self.calculated])
        self._known: dict[Mention, Needs] = {}

    @cached_property
    def sources(self) -> Needs:
        """The tables of a virtual dataset's SQL, with the doubts about it."""
        if not self.query:
            return {}
        included = filter(None, map(self._others.get, jinja.datasets_in(self.query.template)))
        doubted = {other.table: StatedUse(doubt=self.query.doubt) for other in included if other is not self}
        return united([tables_of_query(self.query, self.connection), doubted])

    def has(self, column: str) -> bool:
        return column in self._names or column in self.calculated

    def needs(self, mentions: Iterable[Mention]) -> Needs:
        """Whatever the dataset's own SQL may need, so may all that queries it."""
        doubted = {table: use for table, use in self.sources.items() if use.doubt}
        for mention in (mentions := list(mentions)):
            if mention not in self._known:
                self._known[mention] = self._of(mention, frozenset())
        return united([{self.table: StatedUse()}, doubted, *(self._known[mention] for mention in mentions)])

    def _of(self, mention: Mention, expanding: frozenset[Mention]) -> Needs:
        kind, text = mention
        if mention in expanding:
            return {}
        if kind == "doubt":
            return {self.table: StatedUse(doubt=text)}
        if kind == "time":
            meant = {text, *(() if text in self.times else [self.dataset.main_dttm_col])}
            return united(self._of(Mention("column", name), expanding) for name in meant if name)
        if text in self.metrics and kind != "sql" and (kind == "metric" or not self.has(text)):
            return self._of_sql(self.metrics[text], expanding | {mention})
        if text in self.calculated and kind != "sql":
            return self._of_sql(self.calculated[text], expanding | {mention})
        # Superset runs a name that it does not know as SQL.
        return {self.table: StatedUse((text,))} if text in self._names else self._of_sql(text, expanding | {mention})

    def _of_sql(self, template: str, expanding: frozenset[Mention]) -> Needs:
        """A calculated column's name in SQL may mean that, or a stored column which it hides."""
        text, metrics = jinja.without_metrics(template)
        table, alias = Table(self.table, (), self._names, partial=True), self.dataset.table_name
        found = needs_of_expression(jinja.plain(text), table, "virtual_table" if self.query else alias, self.connection)
        names = map(self._spelling, found[self.table].columns)
        inner = [Mention("column", name) for name in names if name in self.calculated]
        inner += (Mention("metric", name) for name in metrics)
        return united([found, *(self._of(mention, expanding) for mention in inner)])
