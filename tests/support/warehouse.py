"""Records for the check to compare with, made from SQL alone."""

from model.check import review
from model.check.records import Model, Proposal, Writer
from model.datasets.mapping import Table
from model.datasets.names import Name
from model.sql import analyse

SOURCES = {"customers": ("id", "email", "country"), "orders": ("id", "customer_id", "amount", "status", "day")}
TYPES = {"id": "integer", "email": "character varying(200)", "status": "text", "amount": "numeric(10,2)"}


class Warehouse:
    """The sources, and tables that are each made by one job with the SQL given."""

    def __init__(self, code, dialect="postgres", integration="DBT", columns=None):
        self.dialect, self.columns, self.written = dialect, dict(SOURCES) | (columns or {}), {}
        for name, sql in code.items():
            statement = analyse(sql, dialect, self.find_table)[-1]
            self.columns.setdefault(name, statement.columns)
            sources = tuple(self.find_table((source.name,)) for source in statement.sources)
            self.written[name] = Writer((Name("jobs", name),), integration, (sql,), dialect, sources, statement.flows)

    def find_table(self, parts):
        return Table(Name("db", ".".join(parts)), columns=tuple(self.columns.get(".".join(parts), ())))

    def table(self, name):
        return self.find_table((name.name,)) if name.name in self.columns else None

    def type_of(self, name, column):
        return TYPES.get(column)

    def writers(self, name):
        return [self.written[name.name]] if name.name in self.written else []

    def readers(self, name):
        return [Name("db", table) for table, writer in self.written.items() if name in (s.name for s in writer.sources)]

    def columns_read(self, name):
        return [flow.source_column for writer in self.written.values() for flow in writer.flows if flow.source == name]

    def settings(self, names):
        return {}

    def check(self, *scripts, target="t"):
        return review(Proposal(self.dialect, scripts, target and self.find_table((target,))), self)

    def check_models(self, more=None, **code):
        models = [Model(self.find_table((name,)), sql) for name, sql in code.items()]
        return review(Proposal(self.dialect, models=models, **more or {}), self)
