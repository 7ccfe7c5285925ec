"""Goes through a proposal, and compares each table that it touches with what is recorded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace
from sqlglot import exp

from model.check.comparison import Baseline, Comparison, Outcome
from model.check.drafts import Draft, Drafts, Write, is_opaque
from model.check.records import Difference, Findings, Model, Proposal, Recorded, Records, Rewrite, Uncertainty, Writer
from model.datasets.mapping import Flow, Mapping, Table
from model.datasets.names import Name
from model.datasets.table_names import dialect_of, table_among
from model.dbt.changes import as_scratch, is_same_python, with_stamps_of
from model.dbt.settings import RAN_HERE, Builds, differences, is_imported
from model.errors import InvalidError
from model.output.check import DoubtKind
from model.sql.alterations import ColumnChange
from model.sql.blocks import Splitter
from model.sql.effects import Effect
from model.sql.grants import Grant, grants_in
from model.sql.lexing import Lexed, mentions
from model.sql.parsing import Parsed, dialect_named, explaining_failures, not_followed, parse

_UNKNOWN_TARGET = "no event names this table; if it is not new, see to the namespace and the database"
_NO_LONGER = "the recorded script also writes this table; give the whole script, or name the one table as the target"
_TAKES_AWAY = {
    "access": "it may lock a reader out, and no event says who reads under which role; review it yourself",
    "index": "it may be the unique key by which an upsert finds its rows; name the index's table as the target",
}
_NEVER_IMPORTED = (
    "whether a hook, a grant or a setting that dbt-ol does not report was taken from a model that was never imported; "
    "run `upriver dbt import --no-runs` after each deployment"
)


class Review:
    def __init__(self, proposal: Proposal, records: Records) -> None:
        self.proposal, self.records, self.dialect = proposal, records, dialect_named(proposal.dialect)
        self.drafts = Drafts(self.dialect, records.find_table, records.tables.__contains__)
        self.findings = Findings()
        self._baselines, self._grants = cache(self._baselines_of), cache(_grants)
        # The tables whose list of columns would change.
        self._reshaped: dict[Name, Table] = {}
        # The effects of each script or model, and the baseline that each table was found to be most like.
        self._scripts: list[list[Effect]] = []
        self._likeliest: dict[Name, Baseline] = {}

    def reshape(self, name: Name, columns: Sequence[str], lost: set[str], earlier_names: dict[str, str]) -> None:
        """Before it runs, for a table to which code that is no SQL gives other columns."""
        table, tables = self.records.tables[name].table, self.drafts.script.tables
        self.drafts.lost[name], self.drafts.earlier_names[name] = lost, earlier_names
        tables.define(table, columns)
        self._reshaped[name] = tables.current(table)
        gone = (column for column in table.columns if column.lower() in lost)
        self.findings.writers |= {(name, column): self._writers_of(name, column) for column in gone}

    def run(self) -> Findings:
        rewritten = set(self.findings.rewrites)
        self._play_scripts()
        self._play_models()
        self._finish_dbt_builds()
        for name, draft in self.drafts.tables.items():
            with self._doubting(name):
                if not self._is_dropped_as_before(name, draft):
                    self._judge(name, draft)
        readers = {reader for name in self._reshaped for reader in self.records.tables[name].readers}
        for name in sorted(readers.intersection(self.records.tables) - self.drafts.tables.keys() - rewritten):
            with self._doubting(name):
                self._judge_reader(name)
        for script in self._scripts:
            self._judge_script(script)
            self._judge_removals(script)
        for name, baseline in self._likeliest.items():
            with self._doubting(name):
                self._judge_grants(name, baseline)
        target = self.proposal.target
        if target and target.name not in self.drafts.tables and not self.findings.doubts:
            self._doubt("the script does not write its target", target.name, "target")
        return self.findings

    def _doubt(self, reason: str, at: Name | None = None, kind: DoubtKind = "unread") -> None:
        self.findings.doubts.append(Uncertainty(kind, reason, (at, None) if at else None))

    @contextmanager
    def _doubting(self, at: Name | None) -> Iterator[None]:
        """What cannot be read is a reason for doubt, and the rest is still judged."""
        try:
            with explaining_failures():
                yield
        except InvalidError as error:
            self._doubt(str(error), at)

    def _play_scripts(self) -> None:
        for error in self.proposal.scripts.errors:
            self._doubt(error)
        query = _last_query([parsed for script in self.proposal.scripts.parsed for parsed in script])
        for script in _upstream_first(self.proposal.scripts.parsed):
            self._scripts.append([])
            for parsed in script:
                with self._doubting(None):
                    self._play(parsed, self.proposal.target if parsed is query else None)
        indexes = [
            effect.parsed.words for script in self._scripts for effect in script if effect.parsed.role == "index"
        ]
        if indexes and (target := self.proposal.target) and target.name not in self.drafts.tables:
            self.drafts.tables[target.name] = Draft(keys=indexes)
        for table in (self.records.find_table((name,)).name for name in sorted(self.drafts.script.tables.unread)):
            if table in self.records.tables and table not in self.drafts.tables:
                self._doubt("the script makes a temporary table of this name, and never reads it", table, "target")

    def _play_models(self) -> None:
        models = self.proposal.models
        if models and not any(model.table.name in self.records.tables for model in models):
            reason = "no event names any of the models; compile for the production target, and see to the namespace"
            self._doubt(reason, kind="target")
            return
        for name in self.proposal.deleted:
            self.drafts.tables[name] = Draft(is_dropped=True)
        for seed in self.proposal.seeds:
            self._play_seed(seed)
        for model in models:
            with self._doubting(model.table.name):
                self._play_model(model)
        self._compare_settings()

    def _compare_settings(self) -> None:
        seeds_with_header = {seed.name for seed in self.proposal.seeds}
        for name, proposed in self.proposal.settings:
            if recorded := self.records.tables.get(name):
                builds = self._builds_of(recorded)
                rows, doubts = differences(recorded.settings, proposed, builds, has_header=name in seeds_with_header)
                self.keep([Difference((name, None), "rows", *rows)] if rows else [])
                self.keep([Uncertainty("uncompared", reason, (name, None), if_used=True) for reason in doubts])
                if builds.by_dbt and not is_imported(recorded.settings):
                    self.findings.unseen[_NEVER_IMPORTED] = None

    @cached_property
    def _commands_from_here(self) -> set[str]:
        """The one that wrote the manifest, and those that built a model just when the project's folder did."""
        found = {self.proposal.invocation}
        for name, proposed in self.proposal.settings:
            if (time := proposed.get(RAN_HERE, "")).isdecimal() and (recorded := self.records.tables.get(name)):
                found.update(writer.invocation for writer in recorded.writers if int(time[:20]) in writer.span)
        return set(filter(None, found))

    def _builds_of(self, recorded: Recorded) -> Builds:
        """That a file is older than a run says something of that run only if it was made from the same folder."""
        readers = filter(None, map(self.records.tables.get, recorded.readers))
        own, *of_readers = ([w for w in each.writers if w.integration == "DBT"] for each in (recorded, *readers))
        commands = {writer.invocation for writers in (own, *of_readers) for writer in writers}
        is_from_here = commands and commands <= self._commands_from_here
        verbs = frozenset(verb for writer in own for verb in writer.other_verbs)
        return Builds(bool(own), recorded.last_run if is_from_here else None, verbs)

    def _play_seed(self, seed: Table) -> None:
        if not (recorded := self.records.tables.get(seed.name)):
            return
        kept = {column.lower() for column in seed.columns}
        known = {column.lower(): column for column in (*recorded.columns_read(), *recorded.table.columns)}
        if gone := [ColumnChange(column, None) for lower, column in known.items() if lower not in kept]:
            self.drafts.tables[seed.name] = Draft(altered=gone)
            self.drafts.script.tables.define(recorded.table, seed.columns)
            self._note_columns(seed.name)

    def _play_model(self, model: Model) -> None:
        table, code, is_python = model
        known = self.records.tables.get(table.name)
        latest = next((writer for writer in (known.writers if known else ()) if writer.integration == "DBT"), None)
        recorded = "\n".join(latest.code).strip() if latest else ""
        if code is None:
            self._doubt("the model was not compiled; run `dbt compile` without `--select`", table.name)
        elif is_python:
            if known and not is_same_python(recorded, code):
                reason = "its Python code is not the recorded code, and Python is not compared"
                self.findings.doubts.append(Uncertainty("uncompared", reason, (table.name, None), if_used=True))
        else:
            code = with_stamps_of(recorded, code, self.proposal.invocation)
            # Most of a project is as recorded, and need not be parsed.
            if not recorded or code.strip() != recorded or self._names_reshaped(code):
                self._play_select(table, code)

    def _names_reshaped(self, code: str) -> bool:
        """By its text, since not every producer lists all of a model's sources."""
        return mentions(code, *(table.name.rpartition(".")[2] for table in self._reshaped))

    def _play_select(self, table: Table, code: str) -> None:
        statements = parse(code, self.proposal.dialect)
        if not (query := _last_query(statements)):
            raise InvalidError("the model has no SELECT")
        self._scripts.append([])
        for parsed in statements:
            self._play(parsed, table if parsed is query else None)
        self.drafts.tables.setdefault(table.name, Draft()).is_scratch = True  # A new model needs no record.

    def _play(self, parsed: Parsed, target: Table | None) -> None:
        for effect in self.drafts.play(parsed, self._scripts[-1], target):
            statement = effect.statement
            if statement and statement.kind != "other":
                self.findings.statements.append(statement)
            if effect.altered:
                self._note_columns(effect.altered[0])
            elif statement and statement.target and statement.kind in ("select", "create", "alter"):
                self._note_columns(statement.target)

    def _note_columns(self, name: Name) -> None:
        """Lets later statements know which columns of a table have gone, and which have only a new name."""
        recorded, draft = self.records.tables.get(name), self.drafts.tables.get(name)
        if not recorded or not draft or draft.is_dropped:
            return
        (baseline, found), table, tables = self._compare(name, draft), recorded.table, self.drafts.script.tables
        removed = {d.node[1].lower(): d for d in found if isinstance(d, Difference) and d.is_removal and d.node[1]}
        self.drafts.lost[name] = set(removed)
        self.drafts.earlier_names[name] = {d.after.lower(): old for old, d in removed.items() if d.after}
        drafted = tables.current(table)
        given = {column.lower() for column in drafted.columns}
        # These are not from the query, as a snapshot's `dbt_valid_to` is not.
        kept = [column for column in table.columns if column.lower() not in given | removed.keys()]
        # A reader may make data of a column's name, so it keeps its recorded case unless the SQL has changed that.
        as_before = {
            c.name for write in (baseline.draft.writes if baseline else draft.writes) for c in write.rows.row.fields
        }
        spelled = {column.lower(): column for column in table.columns}
        columns = (*(spelled.get(c.lower(), c) if c in as_before else c for c in drafted.columns), *kept)
        tables.define(table, columns, drafted.partial or not drafted.columns)
        if removed or columns != table.columns:
            self._reshaped[name] = tables.current(table)

    def _finish_dbt_builds(self) -> None:
        for name, draft in list(self.drafts.tables.items()):
            if scratch := as_scratch(name):
                del self.drafts.tables[name]
                model = self.records.find_table(scratch.model).name
                if draft.writes and not scratch.is_backup and model not in self.drafts.tables:
                    self.drafts.tables[model] = draft
                    self.drafts.script.tables.define(Table(model), draft.writes[0].statement.columns)
                    self._note_columns(model)

    def _compare(self, name: Name, draft: Draft) -> Outcome:
        baselines = self._baselines(name) if not draft.is_dropped else []
        return Comparison(self.records.tables[name], draft, self.drafts, self.records).outcome(baselines)

    def _is_dropped_as_before(self, name: Name, draft: Draft) -> bool:
        """A script may make a table, read it and drop it again each time that it runs."""
        recorded = (known.drafts.tables.get(name) for table in self.drafts.tables for known in self._baselines(table))
        return draft.is_dropped and draft.is_scratch and any(each and each.is_dropped for each in recorded)

    def _judge(self, name: Name, draft: Draft) -> None:
        baseline, found = Outcome(None, [])
        if recorded := self.records.tables.get(name):
            baseline, found = self._compare(name, draft)
            self._likeliest |= {name: baseline} if baseline and baseline.draft.writes else {}
            known = {column.lower() for column in recorded.table.columns}
            given = [c for write in draft.writes for c in write.statement.columns if known and c.lower() not in known]
            self.findings.added += [(name, column) for column in dict.fromkeys(given)]
        elif not draft.is_scratch:
            self._doubt(_UNKNOWN_TARGET, name, "target")
        self.keep(found)
        if recorded and not self._is_written_anew(draft):
            lost = (d.node for d in found if isinstance(d, Difference) and d.is_removal)
            self.findings.writers |= {(name, column): self._writers_of(name, column) for _, column in lost}
        if found or not recorded:
            for reason in dict.fromkeys(reason for write in draft.writes for reason in write.statement.unfollowed):
                self._doubt(reason, name)
        if draft.writes:
            mappings = [_mapping(name, write) for write in draft.writes if write.mode != "delete" or write.dangling]
            # What fed a column that goes still leads to whatever misses it.
            flows = [flow for flow in baseline.writer.flows if self._is_lost(name, flow)] if baseline else []
            mappings.append(Mapping(name, tuple({flow.source: flow.origin for flow in flows}.items()), tuple(flows)))
            self.findings.rewrites[name] = Rewrite(baseline.writer.jobs if baseline else (), mappings)

    def _judge_script(self, script: Sequence[Effect]) -> None:
        """What is not followed equals itself, so it is no doubt in a script that is the same as before."""
        written = {effect.statement.target for effect in script if effect.statement and not is_opaque(effect)}
        baselines = [self._likeliest[name] for name in written if name in self._likeliest]
        is_as_before = baselines and not (self.findings.differences or self.findings.added or self._reshaped)
        for effect in {id(effect.parsed): effect for effect in script}.values():
            if not (statement := effect.statement) or (statement.target and not is_opaque(effect)):
                continue
            if is_opaque(effect) and is_as_before:
                continue
            for reason in statement.unfollowed:
                self._doubt(reason)
            if statement.kind == "select" and statement.sources:
                self._doubt("a bare SELECT does not say which table it fills; name it as the target", kind="target")
            elif is_opaque(effect) and not (statement.unfollowed or effect.parsed.surroundings.is_stored):
                self._doubt(not_followed(statement.text, "what its function does is not known"))
        for name in sorted({name for known in baselines for name in self._written_beside(known)}):
            if name in self.records.tables and name not in self.drafts.tables:
                self.keep([Uncertainty("target", _NO_LONGER, (name, None), may_break=False, if_used=True)])

    def _judge_removals(self, script: Sequence[Effect]) -> None:
        """Of rights and indexes, which no event names. What the recorded script takes away too is gone already."""
        written = (effect.statement.target for effect in script if effect.statement)
        writes = (self._likeliest[name].draft.writes[0] for name in set(written) if name in self._likeliest)
        recorded = {each.parsed.words for write in writes for each in write.script if each.parsed.role in _TAKES_AWAY}
        for parsed in (effect.parsed for effect in script if effect.parsed.role in _TAKES_AWAY):
            if parsed.words not in recorded and not (parsed.role == "index" and self.proposal.target):
                self._doubt(not_followed(parsed.text, _TAKES_AWAY[parsed.role]), kind="uncompared")

    def _judge_grants(self, name: Name, baseline: Baseline) -> None:
        """A table that stays keeps its grants, and a bare SELECT does not say how its table is made."""
        draft = self.drafts.tables.get(name, Draft())
        if not draft.is_rebuilt or any(write.mode == "model" for write in draft.writes):
            return
        others = {other.name.rpartition(".")[2].lower() for other in self.records.tables}
        others.discard(name.name.rpartition(".")[2].lower())
        recorded = self._grants(baseline.writer.code, baseline.drafts.script.dialect)
        if before := sorted(grant for grant in recorded if grant.table not in others):
            given = self._grants(tuple(self.proposal.scripts.texts), self.dialect)
            for privilege, _, grantee in (grant for grant in before if not grant.is_among(given)):
                reason = f"it is made anew without `{privilege}` for {grantee}, who may be locked out; give that again"
                self.keep([Uncertainty("uncompared", reason, (name, None))])

    def _written_beside(self, baseline: Baseline) -> list[Name]:
        """The tables of a recorded script or, if the proposal is for one target, of the statements that write that."""
        own = {id(write.effect.parsed) for write in baseline.draft.writes}
        writes = ((name, write) for name, draft in baseline.drafts.tables.items() for write in draft.writes)
        return [name for name, write in writes if not self.proposal.target or id(write.effect.parsed) in own]

    def _is_written_anew(self, draft: Draft) -> bool:
        """Whether the proposal has new SQL for the table's job. The first write under a new name is the renaming."""
        renamed = self.drafts.tables.get(draft.renamed_to) if draft.renamed_to else None
        return bool(draft.writes or (renamed and renamed.writes[1:]))

    def _writers_of(self, name: Name, column: str | None) -> list[Name]:
        """A job that begins by making the table anew misses nothing."""
        drafts = ((known.writer, known.draft) for known in self._baselines(name) if known.draft.writes)
        kept = ((writer, draft.writes) for writer, draft in drafts if not draft.is_rebuilt)
        writers = (writer for writer, writes in kept if column is None or any(w.names(column) for w in writes))
        return [job for writer in writers for job in writer.jobs if job]

    def _is_lost(self, name: Name, flow: Flow) -> bool:
        return (flow.column or "").lower() in self.drafts.lost.get(name, ())

    def keep(self, found: Sequence[Difference | Uncertainty]) -> None:
        self.findings.differences += [finding for finding in found if isinstance(finding, Difference)]
        self.findings.doubts += [finding for finding in found if isinstance(finding, Uncertainty)]

    def _judge_reader(self, name: Name) -> None:
        """SQL that stays as it is may name a column that feeds nothing, or take a table's columns by position."""
        for baseline in (known for known in self._baselines(name) if known.draft.writes):
            reshaped = self._baseline(name, baseline.writer, self._reshaped)
            draft, drafts = reshaped.draft, reshaped.drafts
            if dangling := [_mapping(name, write) for write in draft.writes if write.dangling]:
                self.findings.rewrites.setdefault(name, Rewrite((), [])).mappings.extend(dangling)
            elif draft.writes and not any(self.drafts.lost.get(source.name) for source in baseline.writer.sources):
                comparison = Comparison(self.records.tables[name], Draft(draft.writes), drafts, self.records)
                self.keep([found for found in comparison.outcome([baseline]).found if isinstance(found, Difference)])

    def _baselines_of(self, name: Name) -> list[Baseline]:
        recorded = self.records.tables.get(name)
        return [self._baseline(name, writer, {}) for writer in (recorded.writers if recorded else ())]

    def _deleted_models(self, writer: Writer, reader: Name) -> dict[Name, Baseline]:
        """A model that is renamed, or made ephemeral, lives on in the code of the models that read it."""
        deleted = (source.name for source in writer.sources if source.name in self.proposal.deleted)
        found = {name: self._baselines(name) for name in deleted if name != reader}
        return {name: known[0] for name, known in found.items() if [len(b.draft.writes) for b in known] == [1]}

    def _baseline(self, name: Name, writer: Writer, changed: dict[Name, Table]) -> Baseline:
        """What a job's recorded SQL writes to a table, once some tables are `changed`."""
        table = self.records.tables[name].table
        deleted = {} if changed else self._deleted_models(writer, name)
        inlined = {each: known.draft for each, known in deleted.items()}

        def find_table(parts: tuple[str, ...]) -> Table:
            found = table_among(list({t.name: t for t in (*writer.sources, table)}.values()), parts)
            found = found if found.name.namespace else self.records.find_table(parts)
            return replace(found, columns=changed[found.name].columns) if found.name in changed else found

        dialect = dialect_of(writer.dialect, [table]) or self.proposal.dialect
        drafts, script = Drafts(dialect, find_table, self.records.tables.__contains__), list[Effect]()
        drafts.lost, drafts.inlined = self.drafts.lost if changed else {}, inlined
        drafts.substitutes = {scan: it for known in deleted.values() for scan, it in known.drafts.substitutes.items()}
        with suppress(InvalidError), explaining_failures():
            statements = [parsed for text in writer.code for parsed in parse(text, dialect)]
            # Spark's SELECT may be one step of a longer chain, and its tables may be views that Python code has made.
            query = _last_query([p for p in statements if p.tree][-1:]) if writer.integration != "SPARK" else None
            for parsed in statements:
                drafts.play(parsed, script, table if parsed is query and name not in drafts.tables else None)
            draft = drafts.tables.get(name, Draft())
            sources = (source for write in draft.writes for source in write.statement.sources)
            if writer.integration not in ("SPARK", "SQL") or all(source in self.records.tables for source in sources):
                return Baseline(writer, draft, drafts)
        return Baseline(writer, Draft(), drafts)


def _mapping(name: Name, write: Write) -> Mapping:
    """A query that names a column which has gone fails as a whole."""
    mapping = write.statement.mapping(name)
    broken = tuple(Flow(table, column, None, "INDIRECT", origin="sql") for table, column in sorted(write.dangling))
    sources = dict(mapping.sources) | {flow.source: flow.origin for flow in broken}
    return replace(mapping, sources=tuple(sources.items()), flows=mapping.flows + broken)


def _grants(scripts: Sequence[str], dialect: str) -> set[Grant]:
    """Parsing leaves them out, as harmless."""
    pieces = (piece for text in scripts for piece in Splitter(Lexed(text, dialect)).pieces())
    return {grant for each in pieces for grant in grants_in(each.source.without_comments(each.tokens))}


def _last_query(statements: Sequence[Parsed]) -> Parsed | None:
    return next((parsed for parsed in reversed(statements) if isinstance(parsed.tree, exp.Query | exp.Pivot)), None)


def _upstream_first(scripts: Sequence[Sequence[Parsed]]) -> Sequence[Sequence[Parsed]]:
    """Files that each define one table may come in any order, and so may views. Other scripts keep their own."""
    statements = [parsed for script in scripts for parsed in script]
    trees = [parsed.tree for parsed in statements if isinstance(parsed.tree, exp.Create) and parsed.tree.expression]
    places = {table.name.lower(): at for at, tree in enumerate(trees) if (table := tree.this.find(exp.Table))}
    is_free = all(len(script) < 2 for script in scripts) or all(tree.kind == "VIEW" for tree in trees)
    if len(places) < len(statements) or not is_free:
        return scripts
    reads = {
        at: {places.get(table.name.lower(), at) for table in tree.expression.find_all(exp.Table)} - {at}
        for at, tree in enumerate(trees)
    }
    try:
        return [[statements[at]] for at in TopologicalSorter(reads).static_order()]
    except CycleError:
        return scripts
