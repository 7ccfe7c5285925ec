"""Records for the check to compare with, made from SQL alone."""

from model.check import read_scripts, review
from model.check.records import Model, Proposal, Recorded, Records, Writer
from model.datasets.mapping import Table
from model.datasets.names import Name
from model.sql import analyse

SOURCES = {"customers": ("id", "email", "country"), "orders": ("id", "customer_id", "amount", "status", "day")}
TYPES = {"id": "integer", "email": "character varying(200)", "status": "text", "amount": "numeric(10,2)"}


class Warehouse:
    """The sources, and tables that are each made by one job with the SQL given. `types` are by table and column."""

    def __init__(self, code, dialect="postgres", integration="DBT", columns=None, types=None):
        self.dialect, self.types, self.written = dialect, types, {}
        self.columns = dict(SOURCES) | {table: tuple(each) for table, each in (types or {}).items()} | (columns or {})
        for name, sql in code.items():
            statements = analyse(sql, dialect, self.find_table)
            statement = [each for each in statements if each.target == Name("db", name)] or statements
            self.columns.setdefault(name, statement[-1].columns)
            sources = tuple(self.find_table((source.name,)) for each in statement for source in each.sources)
            flows = tuple(flow for each in statement for flow in each.flows)
            self.written[name] = Writer((Name("jobs", name),), integration, (sql,), dialect, sources, flows)

    def find_table(self, parts):
        name = ".".join(parts)
        name = name if name in self.columns or name.lower() not in self.columns else name.lower()
        return Table(Name("db", name), columns=tuple(self.columns.get(name, ())))

    @property
    def records(self):
        return Records({Name("db", name): self._recorded(name) for name in self.columns}, self.find_table)

    def _recorded(self, name):
        table, writers = self.find_table((name,)), self.written.items()
        return Recorded(
            table,
            TYPES if self.types is None else {column.lower(): it for column, it in self.types.get(name, {}).items()},
            [writer for written, writer in writers if written == name],
            [Name("db", written) for written, writer in writers if table.name in (s.name for s in writer.sources)],
            lambda: [f.source_column for _, writer in writers for f in writer.flows if f.source == table.name],
        )

    def check(self, *scripts, target="t"):
        proposal = Proposal(self.dialect, read_scripts(scripts, self.dialect), target and self.find_table((target,)))
        return review(proposal, self.records)

    def check_models(self, more=None, **code):
        models = [Model(self.find_table((name,)), sql) for name, sql in code.items()]
        return review(Proposal(self.dialect, models=models, **more or {}), self.records)
