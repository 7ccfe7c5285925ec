"""A write of a script, as one side of a comparison."""

from ast import literal_eval
from collections.abc import Callable, Mapping

from sqlglot import exp

from model.check import types
from model.check.drafts import Write
from model.check.sides import Side
from model.datasets.names import Name
from model.plan import algebra as plan
from model.plan.identity import Identity, Tables
from model.plan.lineage import Tracer
from model.plan.terms import Term
from model.sql.expressions import Written

# As the name of a column: what the rows are sorted by.
ORDER = "(order)"


class SqlSide(Side):
    """A write, as it is compared with one `other`."""

    def __init__(
        self,
        write: Write,
        other: Write,
        substitutes: Mapping[plan.Scan, plan.Relation],
        type_of: Callable[[Name, str], str | None],
        *,
        from_scratch: bool,
    ) -> None:
        """`from_scratch` leaves out the filters that read the table itself, which a dbt model's first build lacks."""
        self.write, self.row, target = write, write.rows.row, write.statement.target
        tracer, last, others = Tracer(), _writes_by(write), _writes_by(other)

        def reads_target(test: plan.Expression) -> bool:
            queries = (each.query for each in plan.bottom_up([test], plan.operands) if isinstance(each, plan.Subquery))
            return from_scratch and any(scan.table == target for query in queries for scan in tracer.scans(query.rows))

        def version(scan: plan.Scan) -> object:
            """Where both scripts write a table, it counts whether that comes before or after they read it."""
            if scan.table == target:
                return write.versions[scan.table] - scan.version
            is_behind = scan.table in others and scan.version < write.versions[scan.table] + last.get(scan.table, 0)
            return scan.version + 1 if is_behind else 0

        sums_grow = write.effect.parsed.source.dialect in ("", "postgres")
        super().__init__(
            write.rows.plan, self._value, Identity(Tables(type_of, substitutes, version, sums_grow), reads_target)
        )

    def _value(self, name: str) -> plan.Expression | None:
        if name == ORDER:
            rows = self.write.rows.plan
            return plan.Call(ORDER, rows.keys, written=rows.written) if isinstance(rows, plan.Sort) else plan.NULL
        if name == plan.REST:
            values = tuple(
                value for slot, value in zip(self.row.slots, self.row.values, strict=True) if slot.name == name
            )
        else:
            values = tuple(each.value for each in self.row.known(name.lower()) or self.row.possible(name))
        return plan.Call("all of", values) if values[1:] else next(iter(values), None)

    def type_of(self, term: Term, dialect: str) -> exp.DataType | None:
        if term.type and term.operator != "literal":
            return types.type_named(term.type.removeprefix("LOOSE "), "")
        written = self.identity.written.get(term.shape)
        is_typed = term.operator == "literal" and term.type and "TEXT" in term.type
        node = written.node if isinstance(written, Written) else exp.Literal.string(term.text) if is_typed else None
        return types.type_of(node, dialect) if node else None

    def is_cast(self, term: Term) -> bool:
        written = self.identity.written.get(term.shape)
        return isinstance(written, Written) and isinstance(written.node, exp.Cast)


def _writes_by(write: Write) -> dict[Name, int]:
    """For each table that its script fills, how many of those writes come after it."""
    found: dict[Name, int] = {}
    is_later = False
    for effect in write.script:
        if (statement := effect.statement) and statement.target and not statement.is_view:
            found[statement.target] = found.get(statement.target, 0) + is_later
        is_later |= effect is write.effect
    return found


def members(term: Term) -> set[str]:
    return {name.lower() for name in literal_eval(term.text)} if term.operator == "record" else set()
