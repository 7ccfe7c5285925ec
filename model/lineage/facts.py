"""What events say about a dataset or a job, across runs. Of each fact the latest event's version wins."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from model.datasets.mapping import Field
from model.datasets.names import Name, key_of, locate, plain
from model.datasets.schemas import Spelling
from model.dbt.projects import BUILDERS_FACETS, Project, exposures_by_list, project_named_in
from model.events.edits import Edit, tag_in
from model.events.event import Rank, symlinks
from model.events.facets import SEEN_SCHEMA, Exposure, Facets, Tag, dataset_facets, job_facets, producer_of, value_of
from model.lineage.views import Label
from model.runs.run import METRICS, Run

# These describe one write rather than the dataset.
_OF_A_WRITE = frozenset({"columnLineage", "lineage", "lifecycleStateChange", "schema", SEEN_SCHEMA})
_METRICS = f"facet:{METRICS}"


class Fact(NamedTuple):
    rank: Rank
    run: str
    value: bytes  # empty for a deleted facet
    written: bool = False  # said of an output
    since: int = 0  # when the first run that brought up the topic began


Facts = dict[str, Fact]  # by topic, which is a kind and a name with a colon between
Statements = list[tuple[str, bytes]]


def learn(facts: Facts, statements: Statements, rank: Rank, run: Run, *, written: bool = False) -> bool:
    """Returns whether that may change what is shown.

    One event may list a dataset twice. What it says of an output is then the later word, and else the value decides.
    """
    changed = False
    for topic, value in statements:
        known = facts.get(topic)
        if known and run.first_time < known.since:
            known = facts[topic] = known._replace(since=run.first_time)
            changed = changed or topic.startswith("schema:")
        # The SQL of a dbt model may come from its statements, and changes as they arrive.
        restated = topic == "facet:sql" and known is not None and known.rank == rank and known.value != value
        if known is None or restated or (known.rank, known.written, known.value) < (rank, written, value):
            facts[topic] = Fact(rank, run.id, value, written, known.since if known else run.first_time)
            changed = changed or known is None or known.value != value or _overtakes(facts, topic, known)
    return changed


def _overtakes(facts: Facts, topic: str, was: Fact) -> bool:
    """The order of reported schemas, and of different producers' tags, matters too, and so does the time of metrics."""
    if topic == _METRICS:
        return True
    kind, _, name = topic.partition(":")
    if name in BUILDERS_FACETS:
        rival = facts.get(f"{'facet' if kind == 'source' else 'source'}:{name}")
        return rival is not None and rival.rank >= was.rank
    if kind not in ("schema", "tags"):
        return False
    others = (fact for other, fact in facts.items() if other.startswith(kind) and other != topic)
    return any(fact.rank >= was.rank and (kind == "schema" or fact.value != was.value) for fact in others)


def about_job(facets: Facets) -> Statements:
    return [("named:", b""), *_facets(facets, {"lineage"})]


def about_dataset(
    facets: Facets, received: Name, only_read: bool, is_part: bool, project: Project | None
) -> Statements:
    statements = _descriptions(facets, project)
    lifecycle = value_of(facets.by_name, "lifecycleStateChange")
    if value_of(facets.by_name, "schema") and (only_read or (lifecycle and lifecycle.change in ("ALTER", "DROP"))):
        schema = msgspec.json.encode(facets.by_name["schema"].value)
        statements.append((f"schema:{key_of(schema)}", schema))
    if seen := facets.by_name.get(SEEN_SCHEMA):
        statements.append((f"schema:seen by {producer_of(seen)}", msgspec.json.encode(seen.value or ())))
    # Only dbt's artifacts know an exposure's owners, and dbt-ol's events do not take them away.
    for exposure in value_of(facets.by_name, "dbt_exposures") or ():
        if exposure.owners and project:
            statements.append((f"owners:{exposure.unique_id or exposure.name}", msgspec.json.encode(exposure.owners)))
    links = symlinks(facets, plain(received))
    statements += ((f"link:{key_of(plain(received), link)}", b"") for link, _ in links)
    for spelling in (*([] if is_part else [received]), *(as_received for _, as_received in links)):
        name = locate(spelling)[0]
        # Partitions and files are left out: there is no end to them.
        if spelling != name and spelling.name.strip("/").replace('"', "") == name.name.strip("/"):
            statements.append((f"spelling:{key_of(spelling)}", msgspec.json.encode(spelling)))
    return statements


def _descriptions(facets: Facets, project: Project | None) -> Statements:
    of_a_source = BUILDERS_FACETS if project and not project.builds else ()
    statements = list(_facets(facets, _OF_A_WRITE.union(of_a_source)))
    for name in filter(facets.by_name.__contains__, of_a_source):
        statements.append((f"source:{name}", b"" if (facet := facets.by_name[name]).deleted else facet.raw))
        if name == "ownership" and (named := project_named_in(facet)):
            statements.append((f"source owners:{named}", msgspec.json.encode(facet.value or ())))
    if listed := facets.by_name.get("dbt_exposures"):
        lists = exposures_by_list(listed, project)
        statements += ((f"exposures:{key}", msgspec.json.encode(entries)) for key, entries in lists.items())
    return statements


def _facets(facets: Facets, but: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    for name, facet in facets.by_name.items():
        if name not in but:
            yield f"facet:{name}", b"" if facet.deleted else facet.raw
            if name == "tags":
                # One producer's tags do not replace another's, nor do one dbt project's.
                yield f"tags:{producer_of(facet)}", (tags := msgspec.json.encode(facet.value or ()))
                if named := project_named_in(facet):
                    yield f"tags:of {named}", tags


def _values(facts: Facts, kind: str) -> list[bytes]:
    """Earliest first."""
    found = sorted((fact.rank, topic, fact.value) for topic, fact in facts.items() if topic.startswith(f"{kind}:"))
    return [value for _, _, value in found]


def facets_of(facts: Facts) -> dict[str, Any]:
    names = sorted({topic.partition(":")[2] for topic in facts if topic.startswith(("facet:", "source:"))})
    return {name: msgspec.Raw(fact.value) for name in names if (fact := _facet(facts, name)) and fact.value}


def _facet(facts: Facts, name: str) -> Fact | None:
    """What a dbt project says of its source does not replace what is said by the project that builds it."""
    own, of_source = facts.get(f"facet:{name}"), facts.get(f"source:{name}")
    if own and of_source and "facet:dbt_model" not in facts:
        return max(own, of_source, key=lambda fact: fact.rank)
    return own or of_source


def dataset_owners(facts: Facts) -> tuple[str, ...]:
    """Unless the project that builds it names some, those that any project names for its source count."""
    owners = understood(facts, "ownership", of_job=False) or ()
    if _facet(facts, "ownership") is facts.get("facet:ownership"):
        return tuple(owners)
    lists = sorted(fact.value for topic, fact in facts.items() if topic.startswith("source owners:"))
    return tuple(dict.fromkeys([*owners, *(owner for value in lists for owner in msgspec.json.decode(value))]))


def understood(facts: Facts, facet: str, *, of_job: bool) -> Any:
    if not ((fact := _facet(facts, facet)) and fact.value):
        return None
    alone = msgspec.json.encode({facet: msgspec.Raw(fact.value)})
    return value_of((job_facets if of_job else dataset_facets)(alone).by_name, facet)


def schemas_read(facts: Facts) -> list[tuple[int, tuple[Field, ...]]]:
    """Each with the time that it was first reported; the latest reported is last."""
    found = sorted((fact.rank, topic, fact) for topic, fact in facts.items() if topic.startswith("schema:"))
    return [(fact.since, msgspec.json.decode(fact.value, type=tuple[Field, ...])) for _, _, fact in found]


def exposures(facts: Facts) -> tuple[Exposure, ...]:
    def owned(exposure: Exposure) -> Exposure:
        fact = facts.get(f"owners:{exposure.unique_id or exposure.name}")
        return replace(exposure, owners=tuple(msgspec.json.decode(fact.value))) if fact else exposure

    lists = sorted((topic, fact.value) for topic, fact in facts.items() if topic.startswith("exposures:"))
    listed = (exposure for _, value in lists for exposure in msgspec.json.decode(value, type=list[Exposure]))
    return tuple({exposure.unique_id or exposure: owned(exposure) for exposure in listed}.values())


def measured(facts: Facts) -> tuple[int, str] | None:
    """The time and run of the latest data-quality metrics."""
    return (fact.rank[0], fact.run) if (fact := facts.get(_METRICS)) and fact.value else None


def spellings(facts: Facts) -> list[Name]:
    return [msgspec.json.decode(value, type=Name) for value in _values(facts, "spelling")]


def labels(facts: Facts, edits: Iterable[Edit], spelling: Spelling) -> tuple[Label, ...]:
    """The tags that producers report, as edits leave them."""
    found: dict[tuple[str, str], list[Label]] = {}
    for value in _values(facts, "tags"):
        for tag in msgspec.json.decode(value, type=tuple[Tag, ...]):
            text = (
                tag.value
                if tag.value is None or isinstance(tag.value, str)
                else msgspec.json.encode(tag.value).decode()
            )
            label = Label(spelling(tag.field) if tag.field else None, *tag_in(tag.key, text), "reported")
            if label not in (alike := found.setdefault((label.column or "", label.key), [])):
                alike.append(label)
    for edit in edits:
        if edit.action.endswith("Tag") and edit.target and edit.key:
            label = Label(edit.target.column and spelling(edit.target.column), edit.key, edit.value, "manual")
            found[label.column or "", edit.key] = [label] if edit.action == "setTag" else []
    return tuple(label for place in sorted(found) for label in found[place])
