"""From the events of a trial run to what it read and wrote, under the names that production has for its tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from model.cache import Memo
from model.datasets.conventions import Conventions
from model.datasets.known_columns import Columns, Hints
from model.datasets.mapping import Keyed, Table
from model.datasets.names import Name, plain, table_likeness
from model.dbt.normalising import Label, needs_normalising, normalise, writing_statement
from model.errors import InvalidError
from model.events.event import Event, check, parse
from model.events.facets import Sql, value_of
from model.events.plans import PLAN_FACET
from model.events.redaction import redact
from model.lineage.views import DatasetSummary
from model.runs.activity import Activity, interpret, join_nested_writes
from model.runs.clues import Clue
from model.runs.plan_lineage import read_plan
from model.runs.run import Run

DRY_RUN = "upriver_dryRun"
Played = tuple[Run, Activity]


class Renames:
    """From a trial's names to production's. Each applies to whole words of a namespace or a name."""

    def __init__(self, pairs: Mapping[str, str]) -> None:
        if "" in pairs:
            raise InvalidError("a rename needs the text to replace, as in OLD=NEW")
        self._pairs = {old.lower(): new for old, new in pairs.items()}
        words = (
            r"(?<![^\W_])" * old[0].isalnum() + re.escape(old) + r"(?![^\W_])" * old[-1].isalnum()
            for old in sorted(self._pairs, key=len, reverse=True)
        )
        self._pattern = re.compile("|".join(words) or "(?!)", re.IGNORECASE)

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._pairs.get(found[0].lower(), found[0]), text)

    def name(self, name: Name) -> Name:
        """A path may also be given as a URL, which spans both parts."""
        apart = Name(self.text(name.namespace), self.text(name.name))
        url = f"{name.namespace}/{name.name.lstrip('/')}"
        if apart == name and (other := re.fullmatch(r"(\w+://[^/]*)/(.*)", self.text(url))) and other[0] != url:
            return plain(Name(other[1], "/" * name.name.startswith("/") + other[2]))
        return plain(apart)


def runs_of(events: Sequence[Any], which: str) -> list[Run]:
    """In the order in which they began. `which` names the list in an error."""
    by_run: dict[str, list[Event]] = defaultdict(list)
    for place, event in enumerate(events):
        try:
            heading = check(event)
        except InvalidError as error:
            raise InvalidError(f"event {place + 1} of {which}: {error}") from None
        if heading.kind != "dataset":
            by_run[heading.run or str(place)].append(parse(_body(event), place.to_bytes(8)))
    for each in by_run.values():
        each.sort(key=lambda event: event.rank)
    labels: dict[Label, Name] = {}
    runs = (
        Run.of(run, normalise(own, _TrialProject(by_run, run, labels)) if _is_dbt(own) else own)
        for run, own in sorted(by_run.items(), key=lambda pair: (pair[1][0].rank[0], pair[1][0].rank[2]))
    )
    return list(filter(None, runs))


def _body(event: dict[str, Any]) -> bytes:
    """Redacted as a stored event is, but for Spark's plan and a dry run's facet, where a mask would hide a change."""
    run = event.get("run") or {}
    facets = dict(run["facets"]) if isinstance(run.get("facets"), dict) else {}
    kept = {name: facets.pop(name) for name in (PLAN_FACET, DRY_RUN) if name in facets}
    # A dry run shows a query before it is optimised, as the listener does for a table that is made from one.
    match kept.get(PLAN_FACET):
        case {"plan": [*query]} if DRY_RUN in kept and event.get("outputs"):
            kept[PLAN_FACET] = {"plan": [{"class": "CreateTableAsSelect", "num-children": 1}, *query]}
    redacted = redact(event | {"run": run | {"facets": facets}} if kept else event)
    if kept:
        redacted["run"]["facets"] |= kept
    try:
        return msgspec.json.encode(redacted)
    except (UnicodeError, RecursionError) as error:
        raise InvalidError(f"an event cannot be read: {error}") from None


def _is_dbt(events: Sequence[Event]) -> bool:
    return needs_normalising(events[0].job_facets.by_name)


class _TrialProject:
    def __init__(self, events: Mapping[str, list[Event]], run: str, labels: dict[Label, Name]) -> None:
        self._events, self._run, self._labels = events, run, labels

    def statements(self) -> list[Sql]:
        firsts = sorted((each[0] for each in self._events.values()), key=lambda event: event.rank)
        parents = ((event, value_of(event.run_facets.by_name, "parent")) for event in firsts)
        return [
            sql for event, parent in parents if parent and parent.run == self._run if (sql := writing_statement(event))
        ]

    def table(self, label: Label) -> Name | None:
        return self._labels.get(label)

    def learn(self, label: Label, table: Name) -> None:
        self._labels[label] = table


def tables_behind(
    runs: Sequence[Run], renames: Renames, conventions: Conventions, find: Callable[[Name], DatasetSummary | None]
) -> dict[Name, Table]:
    """The table of each name. It has the trials' names too, and their columns if production knows none."""
    linked = {name: {name} for run in runs for name in run.first_seen}
    columns: dict[Name, tuple[str, ...]] = {}
    for name, usage in (pair for run in runs for side in (run.outputs, run.inputs) for pair in side.items()):
        names = set[Name]().union(*(linked[each] for each in (name, *usage.table(name).aliases)))
        linked |= dict.fromkeys(names, names)
        columns[name] = columns.get(name) or usage.table(name).columns
    spellings: dict[Name, set[Name]] = defaultdict(set)
    known: dict[Name, DatasetSummary] = {}
    for names in {min(each): each for each in linked.values()}.values():
        renamed = sorted(map(renames.name, names), key=lambda name: (-table_likeness(name), name))
        summary = next(filter(None, map(find, renamed)), None) or DatasetSummary(
            (conventions.dated(renamed[0]) or renamed)[0]
        )
        known[summary.name] = summary
        spellings[summary.name] |= names
    tables: dict[Name, Table] = {}
    for name, names in spellings.items():
        seen = next(filter(None, (columns.get(each) for each in sorted(names))), ())
        aliases = tuple(sorted({*names, *known[name].aliases} - {name}))
        tables |= dict.fromkeys(names, Table(name, aliases, known[name].columns or seen))
    return tables


def activities(runs: Sequence[Run], context: "TrialContext", conventions: Conventions) -> list[Played]:
    """What each run read and wrote, as the projector would have it."""
    played: list[Played] = []
    context.clues[""] |= {key: table for run in runs for key, table in _stated(run, context)}
    for _ in range(2):  # A run's relatives may name what it reads.
        played = [(run, interpret(run, run.parent, context.around(run), conventions)) for run in runs]
        for run, activity in played:
            context.clues[run.parent.run if run.parent else ""] |= activity.clues
    join_nested_writes([activity for _, activity in played])
    return played


def _stated(run: Run, context: "TrialContext") -> Iterator[tuple[str, Table]]:
    """A dry run says which table each leaf of its plan reads."""
    plan = read_plan(run.facets[PLAN_FACET].raw, lambda _: {}) if {PLAN_FACET, DRY_RUN} <= run.facets.keys() else ""
    for leaf in () if isinstance(plan, str) else plan.leaves.values():
        if len(tables := context.stated(leaf.stated)) == 1:
            yield leaf.key, Table(tables[0])


class TrialContext:
    """Answers what interpreting a run asks, from the trial and from the tables that were fetched for it."""

    def __init__(self, tables: Mapping[Name, Table]) -> None:
        self._tables = {**{table.name: table for table in tables.values()}, **tables}
        self.mappings: Memo[Hashable, Keyed] = Memo(32_000)
        self.clues: dict[str, dict[str, Clue]] = defaultdict(dict)
        self._run = self._parent = ""

    def around(self, run: Run) -> "TrialContext":
        self._run, self._parent = run.id, run.parent.run if run.parent else ""
        return self

    def stated(self, read: Any) -> tuple[Name, ...]:
        names = (plain(Name(each["namespace"], each["name"])) for each in (read["datasets"] if read else ()))
        return tuple(sorted(set(map(self.resolve, names))))

    def resolve(self, name: Name) -> Name:
        return self._tables.get(name, Table(name)).name

    def names(self, dataset: Name) -> list[Name]:
        return [dataset, *self._tables.get(dataset, Table(dataset)).aliases]

    def columns(self, dataset: Name) -> tuple[str, ...]:
        return self._tables.get(dataset, Table(dataset)).columns

    def columns_at(self, dataset: Name, moment: int) -> Columns:
        return Columns(self.columns(dataset))

    def hints(self, dataset: Name) -> Hints:
        return Hints()

    def give_hints(self, dataset: Name, hints: Hints) -> None:
        """A trial's SQL is judged against the recorded columns, and has no use for them."""

    def catalog_tables(self, last_part: str) -> list[Table]:
        return list(set(self._tables.values()))

    tables_called = catalog_tables

    def exists(self, name: Name) -> bool:
        return name in self._tables

    def read_around(self, started: int, ended: int) -> list[Name]:
        return []

    def children_clues(self, leaves: Iterable[str]) -> dict[str, Clue]:
        return {key: self.clues[self._run][key] for key in leaves if key in self.clues[self._run]}

    def sibling_clues(self, leaves: Iterable[str]) -> dict[str, Clue]:
        return {key: self.clues[self._parent][key] for key in leaves if key in self.clues[self._parent]}
