"""Works out a write's lineage from its job's SQL."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from msgspec.structs import replace

from model import sql
from model.datasets.conventions import within
from model.datasets.mapping import ROWS, UNNAMED, Field, Flow, Gap, Mapping, Origin, Reason, Table, Use, distinct
from model.datasets.names import Name, is_path, plain_namespace
from model.datasets.partitions import Coverage, Limits
from model.datasets.table_names import dialect_of, seemingly_read, table_among
from model.events.column_lineage import Lineage
from model.events.facets import Sql, value_of
from model.events.reported import Usage
from model.producers.spark import is_named_dynamic
from model.runs.context import RunContext
from model.runs.namesakes import Meaning, has_namesakes, meanings
from model.runs.run import Run
from model.sql.cached import TooLarge, analysed

_ROW_CHANGES = ("merge", "update", "delete")
_MAY_CHANGE_ROWS = re.compile(r"\b(?:merge|update|delete)\b", re.IGNORECASE)
_BEGINS_AS_ROW_CHANGE = re.compile(r"(?:\s|--[^\n]*+|/\*.*?\*/)*+(?:merge|update|delete)\b", re.IGNORECASE | re.DOTALL)


def may_change_rows(run: Run) -> bool:
    return bool((facet := value_of(run.job_facets, "sql")) and _MAY_CHANGE_ROWS.search(facet.query))


def may_omit_output(run: Run) -> bool:
    """Spark's listener names no table for Delta's dynamic overwrite, nor for some changes of rows."""
    return run.kind == "run" and run.quirks.omits_changed_tables and (may_change_rows(run) or is_named_dynamic(run))


class SqlLineage:
    def __init__(
        self,
        run: Run,
        inputs: dict[Name, Usage],
        outputs: dict[Name, Usage],
        context: RunContext,
        warnings: set[str],
        earlier: Sql | None = None,
    ) -> None:
        """Of the SQL that the run sent last, unless it is given an `earlier` one."""
        self._run, self._inputs, self._outputs, self._context, self._warnings = run, inputs, outputs, context, warnings
        self._facet: Sql = earlier or value_of(run.job_facets, "sql")
        self._is_unparsed = self._is_too_large = False

    def changes_rows_of(self, target: Name) -> bool:
        """Whether all that it does to a table is MERGE, UPDATE or DELETE, none of which empties it."""
        if not may_change_rows(self._run):
            return False
        if statements := self.writing(target):
            return all(statement.kind in _ROW_CHANGES for statement in statements)
        return len(self._outputs) == 1 and bool(_BEGINS_AS_ROW_CHANGE.match(self._facet.query))

    @property
    def is_whole(self) -> bool:
        return all(statement.is_whole for statement in self._script)

    def not_read(self) -> set[Name]:
        """The inputs that only share their name with a table of the SQL."""
        return {name for meaning in self._meanings.values() for name in meaning.not_read}

    def changed_tables(self) -> list[Name]:
        """The targets of a run that `may_omit_output`, and lists none."""
        found = (target if target in self._inputs else self._stored(target) for target in sorted(self._omitted()))
        return [target for target in found if target and within(self._run.sender, target.namespace)]

    def _omitted(self) -> set[Name]:
        kinds = ("insert",) if is_named_dynamic(self._run) else _ROW_CHANGES
        return {statement.target for statement in self._script if statement.kind in kinds and statement.target}

    def _stored(self, typed: Name) -> Name | None:
        if typed.namespace:
            return self._context.resolve(typed) if self._context.exists(typed) else None
        if not self._run.quirks.partial_sql:
            return self._beside(typed, list(self._inputs))
        parts = tuple(typed.name.split("."))
        found = table_among(self._context.catalog_tables(parts[-1]), parts).name
        return found if found.namespace else None

    def uses(self) -> Iterator[tuple[Name | None, Use]]:
        """What each statement needs of the tables that are known, with the output that it writes.

        What is not followed, or a table that is not known and may be a view, may need any column of the inputs.
        """
        outputs = {id(statement): output for output in self._outputs for statement in self.writing(output)}
        for statement in self._script:
            output, tables = outputs.get(id(statement)), [self._known(use.table) for use in statement.uses]
            for known, use in zip(tables, statement.uses, strict=True):
                yield from [(output, replace(use, table=table))] if (table := known or self._only(use.table)) else []
            yield from ((output, Use(table, possibly_all=True)) for table, _ in self._borrowed(statement) if not output)
            if statement.unfollowed or None in tables:
                yield from ((output, Use(table, possibly_all=True)) for table in self._inputs)

    def _borrowed(self, statement: sql.Statement) -> list[tuple[Name, str]]:
        """The columns that it is taken to have from a table of unknown schema, though an outer query has them too."""
        if len(statement.uses) < 2:
            return []
        known = {table.name: table.columns for table in self._tables(self._inputs)}
        guessed = {column.lower() for use in statement.uses if not known.get(use.table) for column in use.columns}
        return [
            (use.table, column)
            for use in statement.uses
            for column in known.get(use.table, ())
            if column.lower() in guessed.difference(map(str.lower, use.columns))
            and re.search(rf"(?<![.\w])(?<!\.[\"`]){re.escape(column)}\b", statement.text, re.IGNORECASE)
        ]

    def maybe_read(self) -> list[Name]:
        """The tables that share a name which the SQL has and no event lists, or that it seems to name unparsed."""
        unknown = {use.table for statement in self._script for use in statement.uses if not self._known(use.table)}
        found = {table for fitting in map(self._fitting, unknown) if len(fitting) > 1 for table in fitting}
        for parts in seemingly_read(self._facet.query) if self._is_unparsed else ():
            found.update(self._fitting(Name("", ".".join(parts))))
        return sorted(found.difference(self._inputs, self._outputs))

    def _only(self, typed: Name) -> Name | None:
        return fitting[0] if len(fitting := self._fitting(typed)) == 1 else None

    def _fitting(self, typed: Name) -> list[Name]:
        """The stored tables that a name may mean: those on the run's own servers, or anywhere if it shows none."""
        if typed.namespace or self._run.quirks.partial_sql:
            return []
        parts, dialect = tuple(typed.name.split(".")), dialect_of(self._facet.dialect, [])
        servers = {name.namespace for name in (*self._inputs, *self._outputs)} or self._stated_servers()
        return sorted(
            table.name
            for table in self._context.tables_called(parts[-1])
            if table_among([table], parts) == table
            and (not servers or any(name.namespace in servers for name in (table.name, *table.aliases)))
            and (not dialect or dialect_of(None, [table]) in (None, dialect))
        )

    def _stated_servers(self) -> set[str]:
        """Some producers put their jobs in the namespace of the server."""
        told = (self._run.told("externalQuery", "source"), self._run.job and self._run.job.namespace)
        return {plain_namespace(each) for each in told if isinstance(each, str) and "://" in each}

    def limits_on(self, table: Name) -> Limits:
        """Only if one statement reads it, and nothing that is not known may read it too, or keep rows of it."""
        reading = [statement for statement in self._script if table in statement.sources]
        if len(reading) != 1 or table in self._outputs or not (limits := dict(reading[0].coverage.read).get(table)):
            return ()
        sources = (source for statement in self._script for source in statement.sources)
        return limits if self.is_whole and all(s in self._inputs or s in self._outputs for s in sources) else ()

    def _known(self, typed: Name) -> Name | None:
        if typed in self._inputs or typed in self._outputs:
            return typed
        found = self._stored(typed)
        return found if found and self._context.exists(found) else None

    def added_to(self, reported: Mapping, lineage: Lineage | None) -> Mapping:
        """The SQL's lineage where the facet has none or comes from a weaker parser.

        A row change has that of both, and so has the write of an engine that leaves some out.
        """
        quirks, target = self._run.quirks, reported.target
        weak = not lineage or not lineage.flows or (lineage.is_untyped and not quirks.exact_lineage)
        adds = weak or quirks.exact_lineage or self.changes_rows_of(target)
        if not (adds or (not reported.schema and not quirks.partial_sql)):
            return reported
        if not (statements := self.writing(target)):
            gaps = (*reported.gaps, Gap(UNNAMED, Reason.TOO_LARGE, partial=True))
            return (
                replace(reported, gaps=gaps, unexplained=Reason.TOO_LARGE) if adds and self._is_too_large else reported
            )
        reported = _with_columns(reported, statements) if not (reported.schema or quirks.partial_sql) else reported
        if not adds:
            return reported
        tables = {name: self._table_for(name, target, lineage) for s in statements for name in s.sources}
        flows, gaps = _placed(statements, tables)
        if borrowed := sorted({each for statement in statements for each in self._borrowed(statement)}):
            gaps += (Gap(ROWS, Reason.AMBIGUOUS, tuple(borrowed)),)
        if quirks.exact_lineage and not weak:
            flows, gaps = _beyond(reported, flows, gaps, self._inputs.keys())
        # What a parser reports of other datasets than these is about a CTE, an alias or a short name.
        real = {*self._inputs, *filter(None, tables.values())}
        whole = weak and all(statement.is_whole for statement in statements)
        known = {flow.column.lower() for flow in flows if flow.column} | {
            g.column.lower() for g in gaps if g.reason == Reason.LITERAL
        }
        doubted = {gap.column.lower() for gap in gaps if gap.reason != Reason.LITERAL}

        def stands(flow: Flow) -> bool:
            column = (flow.column or "").lower()
            return not whole or (
                flow.source in real and bool({column, UNNAMED} & doubted) and column not in known - doubted
            )

        kept = [flow for flow in reported.flows if stands(flow)]
        sources: dict[Name, Origin] = dict.fromkeys(filter(None, tables.values()), "sql")
        sources |= {name: how for name, how in reported.sources if how != "inferred" and (name in real or not whole)}
        if None in tables.values():
            sources = {name: how for name, how in reported.sources if name in real} | sources
        ends = {(flow.source, flow.source_column.lower(), (flow.column or "").lower()) for flow in flows}
        kept = [
            f
            for f in kept
            if f.type != "UNKNOWN" or (f.source, f.source_column.lower(), (f.column or "").lower()) not in ends
        ]
        if whole and not reported.schema and all(map(_only_removes_rows, statements)):
            reported = replace(reported, unexplained=Reason.LITERAL)
        return replace(reported, sources=tuple(sorted(sources.items())), flows=distinct([*flows, *kept]), gaps=gaps)

    def narrowed(self, stored: Mapping) -> Mapping:
        """A statement of a stored script has its lineage. It leaves alone the columns that it does not fill."""
        statements = self.writing(stored.target)
        if not statements or not all(each.is_whole and not each.guesses_columns for each in statements):
            return stored
        if all(map(_only_removes_rows, statements)):
            return replace(stored, unexplained=Reason.LITERAL)
        return _with_columns(stored, statements)

    def _table_for(self, name: Name, target: Name, lineage: Lineage | None) -> Name | None:
        """The dataset that a table of the SQL is. None for what may be a temporary view."""
        if name in self._inputs or name in self._outputs:
            return name
        if name.namespace or self._run.quirks.partial_sql:
            return None
        parts, reported = tuple(name.name.split(".")), sorted(lineage.sources) if lineage else ()
        found = table_among([Table(source) for source in reported], parts).name
        table = found if found.namespace and self._context.exists(found) else self._beside(name, [target])
        return self._context.resolve(table) if table else None if self._inputs else self._only(name)

    def _beside(self, typed: Name, neighbours: list[Name]) -> Name | None:
        """A qualified name that no event lists, in the database of the run's other tables."""
        parts, homes = (
            typed.name.split("."),
            {(n.namespace, *n.name.split(".")[:-2]) for n in neighbours if not is_path(n)},
        )
        if len(homes) != 1 or len(parts) < 2:
            return None
        namespace, *database = homes.pop()
        return self._context.resolve(Name(namespace, ".".join([*database[: 3 - len(parts)], *parts])))

    def writing(self, target: Name) -> list[sql.Statement]:
        # An older dbt-ol, which does not say what kind of job it is, sends a model's bare SELECT.
        if not any(s.target for s in self._script) and len(self._outputs) == 1 and not self._run.quirks.partial_sql:
            return [statement for statement in self._script if statement.kind == "select"][-1:]
        return [s for s in self._script if s.target and target in (s.target, self._listed.get(s.target))]

    @cached_property
    def _listed(self) -> dict[Name, Name | None]:
        """The outputs that were found through their SQL, by the names that it gives them."""
        unlisted = self._omitted() - self._inputs.keys()
        return {} if self._run.outputs else {typed: self._stored(typed) for typed in unlisted}

    @cached_property
    def _script(self) -> list[sql.Statement]:
        short = {meaning.table: typed for typed, meaning in self._meanings.items()}
        tables = self._tables(self._inputs | self._outputs if self._run.outputs else self._inputs)
        return self._analysed(
            [replace(t, aliases=(*t.aliases, short[t.name])) if t.name in short else t for t in tables]
        )

    @cached_property
    def _meanings(self) -> dict[Name, Meaning]:
        if self._run.quirks.partial_sql or not has_namesakes(named := self._inputs | self._outputs):
            return {}
        lineages = filter(None, (usage.value("columnLineage") for usage in self._outputs.values()))
        traced = {self._context.resolve(source) for lineage in lineages for source in lineage.sources}
        script = self._analysed(self._tables(named))
        return meanings(script, self._tables(self._inputs), self._tables(self._outputs), traced)

    def _tables(self, named: dict[Name, Usage]) -> list[Table]:
        tables = [usage.table(name) for name, usage in sorted(named.items())]
        return [t if t.columns else replace(t, columns=self._context.columns(t.name)) for t in tables]

    def _analysed(self, tables: list[Table]) -> list[sql.Statement]:
        answer = analysed(self._facet.query, dialect_of(self._facet.dialect, tables), tables)
        if isinstance(answer, str):
            self._warnings.add(f"the SQL gave no column lineage: {answer}")
            self._is_unparsed, self._is_too_large = True, isinstance(answer, TooLarge)
            return []
        return [*map(_without_literals, answer)] if self._run.quirks.masked_sql else answer


def _only_removes_rows(statement: sql.Statement) -> bool:
    return statement.kind in ("delete", "merge", "truncate") and not statement.columns


def _without_literals(statement: sql.Statement) -> sql.Statement:
    """What stands in their place names no partition."""
    replaces_some = statement.dynamic_overwrite or (bool(statement.partitions) and statement.change == "overwrite")
    coverage = Coverage(partitioned_by=statement.coverage.partitioned_by)
    return replace(statement, coverage=coverage, partitions=(), dynamic_overwrite=replaces_some)


def _beyond(
    engine: Mapping, flows: list[Flow], gaps: tuple[Gap, ...], inputs: Collection[Name]
) -> tuple[list[Flow], tuple[Gap, ...]]:
    """What the SQL adds to an engine's own lineage, which may lack a UNION's later branches and what UNNEST gives.

    Where the two have nothing in common the engine is right, since it knows the order of a table's columns.
    """

    def feeds(flow: Flow) -> tuple[str, Name, str]:
        return (flow.column or "").lower(), flow.source, flow.source_column.lower().partition(".")[0]

    told = {feeds(flow) for flow in engine.flows if flow.column}
    agreed = {column for column, _, _ in told.intersection(map(feeds, flows))}
    disputed = {column for column, source, _ in told if source in inputs} - agreed
    kept = tuple(gap for gap in gaps if gap.column not in (UNNAMED, ROWS))
    return [flow for flow in flows if feeds(flow)[0] not in disputed], (*engine.gaps, *kept)


def _placed(statements: list[sql.Statement], tables: dict[Name, Name | None]) -> tuple[list[Flow], tuple[Gap, ...]]:
    """A column that comes from a table which could not be placed may come from any source."""
    flows, gaps = [], {gap.column: replace(gap, inputs=()) for statement in statements for gap in statement.gaps}
    for flow in (flow for statement in statements for flow in statement.flows):
        if source := tables.get(flow.source):
            flows.append(replace(flow, source=source))
        else:
            gaps[flow.column or UNNAMED] = Gap(flow.column or UNNAMED, Reason.AMBIGUOUS, partial=True)
    return flows, tuple(gaps.values())


def _with_columns(mapping: Mapping, statements: list[sql.Statement]) -> Mapping:
    """Where no facet gives an output's columns, its SQL does."""
    columns = dict.fromkeys(column for statement in statements for column in statement.columns if column != UNNAMED)
    defining = any(s.defines_table or s.kind == "select" for s in statements)
    # Columns that depend on the table's own would keep changing each other.
    open_ended = any(mapping.target in s.sources or any(gap.column == UNNAMED for gap in s.gaps) for s in statements)
    return replace(mapping, schema=tuple(map(Field, columns)), partial_schema=open_ended or not defining)
