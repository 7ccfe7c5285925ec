"""Whatever a limited token sends, the other team's answers are the same but for the new readers.

We hold the token, and they are the other team. INTRUSIONS=2000 tries more random events.
"""

import random
from typing import NamedTuple

import msgspec
import pytest

from collector.auth.scope import Scope
from collector.auth.tokens import ANYONE, Token
from collector.queries import datasets, search
from collector.queries.context import QueryContext
from model.datasets.names import Name
from tests.support.cases.story import Story, facets
from tests.support.projector import Projected
from tests.support.seeds import seeds

TOGETHER = 30

DB, LAKE, CATALOG, JOBS = THEIRS = ("postgres://theirs:5432", "s3://theirs", "hive://theirs:9083", "theirs")
OUR_DB, OUR_LAKE, OUR_CATALOG, OUR_JOBS, _ = OURS = (*(n.replace("theirs", "ours") for n in THEIRS), "dbfs")
WE, THEY = Token("we", ["ingest"], list(OURS)), Token("they", ["ingest"], list(THEIRS))

ORDERS, CLEAN, MART, TOP, COPY = ((DB, f"shop.public.{name}") for name in ("orders", "clean", "mart", "top", "copy"))
RAW, STAGED = (DB, "shop.public.raw"), (DB, "shop.public.staged")  # No event gives their columns.
TRIPS, TRIPS_TABLE = (LAKE, "city/trips"), (CATALOG, "city.trips")
FIXES, FIXES_TABLE = (LAKE, "city/fixes"), (CATALOG, "city.fixes")
# One is a dataset although it lies in another's folder, and one is only how a parser spelled ORDERS.
LOGS, IN_LOGS, SHORT_NAME = (LAKE, "logs"), (LAKE, "logs/codes.csv"), (DB, "public.orders")
THEIR_DATASETS = (ORDERS, CLEAN, MART, TOP, COPY, RAW, STAGED, TRIPS, FIXES, LOGS, IN_LOGS)
THEIR_RUNS = ("nightly", "clean", "open", "silent", "load", "merge", "mart", "top", "copy", "staged")
MINE, MY_FILES, MY_JOB = (OUR_DB, "app.public.mine"), (OUR_LAKE, "mine"), (OUR_JOBS, "job")
APPLICATION = {"spark_applicationDetails": {"applicationId": "app-1"}}
MERGE = "MERGE INTO city.trips t USING city.fixes f ON f.id = t.id WHEN MATCHED THEN UPDATE SET fare = f.fare"
BOARD = {"unique_id": "exposure.board", "name": "board"}


class Team(Story):
    """Stories with one salt give a label the same run id."""

    def __init__(self):
        super().__init__()
        self.salt = "isolation"

    def run(self, run, job, minute, reads=(), writes=(), *, of_job=None, **more):
        before = len(self.events)
        super().run(run, job, minute, reads, writes, **more)
        for event in self.events[before:]:
            event["job"]["facets"] |= facets(of_job or {})

    def ours(self, reads=(), writes=(MINE,), *, run="ours", job=MY_JOB, minute=100, **more):
        self.run(run, job, minute, reads, writes, **more)


def sql(query):
    return {"sql": {"query": query}}


def dbt(query=None, kind="MODEL"):
    return {"jobType": {"integration": "DBT", "jobType": kind, "processingType": "BATCH"}} | (
        sql(query) if query else {}
    )


def renamed_from(s, previous):
    return {"lifecycleStateChange": {"lifecycleStateChange": "RENAME", "previousIdentifier": s.ref(previous)}}


def parsed(s, *source):
    """Column lineage as a SQL parser gives it, without transformations."""
    return {"id": [s.field(source)]}


def their_history():
    s, nightly, described = Team(), ("nightly", (JOBS, "nightly")), {"documentation": {"description": "Theirs"}}
    s.run(*nightly, 10, took=9, **APPLICATION)
    orders = s.data(ORDERS, schema=["id", "net"], ownership={"owners": [{"name": "them"}]}, **described)
    columns = {"id": [(ORDERS, "id")], "total": [(ORDERS, "net")]}
    clean = s.data(CLEAN, "OVERWRITE", schema=columns, columns=columns)
    s.run("clean", (JOBS, "clean"), 11, [orders], [clean], parent=nightly)
    s.run("open", (JOBS, "open"), 20, [CLEAN], end=None)

    trips, fixes = (
        s.data(path, schema=["id", "fare"], alias=table) for path, table in ((TRIPS, TRIPS_TABLE), (FIXES, FIXES_TABLE))
    )
    s.run("load", (JOBS, "load"), 21, [LOGS, IN_LOGS], [trips], parent=("silent", (JOBS, "silent")))
    s.run("merge", (JOBS, "merge"), 23, [fixes], of_job=sql(MERGE))

    mart = s.data(MART, dbt_exposures={"exposures": [BOARD]})
    s.run("mart", (JOBS, "mart"), 25, [CLEAN], [mart], of_job=dbt(f"SELECT id, total FROM {CLEAN[1]}"))
    top = s.data(TOP, columns=parsed(s, SHORT_NAME, "id"))
    s.run(
        "top",
        (JOBS, "top"),
        27,
        [],
        [top],
        engine="AIRFLOW",
        of_job=sql("INSERT INTO top SELECT id FROM public.orders"),
    )
    s.run("copy", (JOBS, "copy"), 29, [TOP], [COPY], engine="AIRFLOW", of_job=sql("INSERT INTO copy SELECT * FROM top"))
    s.run("staged", (JOBS, "staged"), 31, [RAW], [STAGED], of_job=dbt(f"SELECT * FROM {RAW[1]}"))
    s.static(30, "DatasetEvent", dataset=s.data(LOGS, **described))
    return s.events


def _describing(s):
    return {
        "schema": {"fields": [{"name": "ours", "type": "int"}]},
        "documentation": {"description": "ours"},
        "ownership": {"owners": [{"name": "us"}]},
        "tags": {"tags": [{"key": "ours"}]},
        "dbt_exposures": {"exposures": [{"name": "ours"}]},
        "dataQualityMetrics": {"rowCount": 0},
        "dataQualityAssertions": {"assertions": [{"assertion": "ours", "success": False}]},
        "lifecycleStateChange": {"lifecycleStateChange": "DROP"},
        "lineage": {"inputs": [s.ref(MINE)]},
    }


def _mounts(source):
    properties = {"mountPoints": [{"mountPoint": "/mnt/lake", "source": source}]}
    return {"environment-properties": {"environment-properties": properties}}


def _only_sql_reads_it(s):
    s.event("ours", MY_JOB, "START", 1, [], [MINE])
    s.event("ours", MY_JOB, "COMPLETE", 200, [TRIPS_TABLE, TRIPS, TOP], [MINE])
    for event in s.events[-2:]:
        event["job"]["facets"] |= facets(dbt(f"SELECT t.ours FROM {TOP[1]} t"))


WAYS = {
    "facets of an input": lambda s: s.ours([s.data(ORDERS, **_describing(s))]),
    "inputFacets": lambda s: s.ours([s.ref(ORDERS) | {"inputFacets": facets(_describing(s))}]),
    "a link between two of theirs": lambda s: s.ours([s.data(TRIPS, alias=FIXES_TABLE)]),
    "a link from theirs to ours": lambda s: s.ours([s.data(LOGS, alias=(OUR_CATALOG, "our.logs"))]),
    "a link from our input": lambda s: s.ours([s.data(MY_FILES, alias=TRIPS_TABLE, schema=["ours"])]),
    "a link from our output": lambda s: s.ours([], [s.data(MY_FILES, "OVERWRITE", alias=TRIPS_TABLE)]),
    "a write": lambda s: s.ours([MINE], [s.data(CLEAN, "OVERWRITE")]),
    "a rename": lambda s: s.ours([], [s.ref(MINE) | {"facets": facets(renamed_from(s, CLEAN))}]),
    "a rename in outputFacets": lambda s: s.ours([], [s.ref(MINE) | {"outputFacets": facets(renamed_from(s, CLEAN))}]),
    "a dataset event": lambda s: s.static(100, "DatasetEvent", dataset=s.data(CLEAN, schema=["ours"])),
    "a job event": lambda s: s.static(100, "JobEvent", job=s.ref(MY_JOB), inputs=[s.data(ORDERS, **_describing(s))]),
    "a job's lineage": lambda s: s.ours(of_job={"lineage": {"entries": [s.ref(CLEAN) | {"inputs": [s.ref(MINE)]}]}}),
    "a streamed file": lambda s: s.ours([IN_LOGS], mode="STREAMING"),
    "a file in lineage": lambda s: s.ours([LOGS], [s.data(MINE, columns={"id": [(IN_LOGS, "id")]})]),
    "a file in a parser's lineage": lambda s: s.ours(
        [LOGS], [s.data(MINE, columns=parsed(s, IN_LOGS, "id"))], of_job=sql("SELECT 1")
    ),
    "a date folder": lambda s: s.ours([s.data((LAKE, "city/trips/2026/03/01"), alias=FIXES_TABLE, schema=["ours"])]),
    "a glob": lambda s: s.ours([s.data((LAKE, "city/trips/*.parquet"), schema=["ours"])]),
    "a mount": lambda s: s.ours([], [s.data(("dbfs", "/mnt/lake/city/trips"), "OVERWRITE")], **_mounts("s3://theirs")),
    "a read through a mount": lambda s: s.ours(
        [s.data(("dbfs", "/mnt/lake/logs"), **_describing(s))], **_mounts("s3://theirs")
    ),
    "a subquery": lambda s: s.ours([s.data((DB, "shop.(select id from public.orders) q"), schema=["ours"])]),
    "a MERGE into an input": lambda s: s.ours([TRIPS_TABLE, FIXES_TABLE], [], of_job=sql(MERGE)),
    "a MERGE into a catalog's table": lambda s: s.ours([MINE], [], of_job=sql(MERGE)),
    "a DELETE beside an input": lambda s: s.ours(
        [ORDERS], [], engine="AIRFLOW", of_job=sql("DELETE FROM public.clean")
    ),
    "a table named as their MERGE's": lambda s: s.ours([], [s.data(MY_FILES, alias=(OUR_CATALOG, TRIPS_TABLE[1]))]),
    "a read of a parser's spelling": lambda s: s.ours([SHORT_NAME]),
    "an exposure with their id": lambda s: s.ours(
        [ORDERS], [s.data(MINE, dbt_exposures={"exposures": [BOARD | {"name": "ours"}]})]
    ),
    "their job": lambda s: s.ours(job=(JOBS, "clean")),
    "their run's id": lambda s: s.ours(run="clean", end="FAIL", errorMessage={"message": "ours"}),
    "their open run's id": lambda s: s.ours(run="open"),
    "their parent's id, earlier": lambda s: s.ours(run="nightly", minute=0, end="ABORT"),
    "their silent parent's id": lambda s: s.ours(
        [ORDERS], run="silent", end="FAIL", errorMessage={"message": "ours"}, **APPLICATION
    ),
    "their silent parent's id, with a child": lambda s: (
        s.ours(run="silent", minute=0, end=None),
        s.ours(parent=("silent", MY_JOB), end="FAIL"),
    ),
    "their job as parent": lambda s: s.ours(parent=("new", (JOBS, "nightly"))),
    "their run as parent": lambda s: s.ours(parent=("nightly", (JOBS, "nightly")), end="FAIL"),
    "their run as parent, under our job": lambda s: s.ours([CLEAN], parent=("nightly", MY_JOB), end="FAIL"),
    "their silent run as parent": lambda s: s.ours(parent=("silent", (OUR_JOBS, "above")), end="FAIL"),
    "their external id": lambda s: s.ours(**APPLICATION),
    "a dbt model": lambda s: s.ours([s.data(TOP, schema=["ours"])], of_job=dbt(f"SELECT t.ours FROM {TOP[1]} t")),
    "a column behind their star": lambda s: s.ours([RAW], of_job=dbt(f"SELECT r.ours FROM {RAW[1]} r")),
    "a dbt model whose START has no inputs": _only_sql_reads_it,
    "a dbt source that only lineage still names": lambda s: s.ours(
        [(OUR_DB, "app.public.label")],
        [s.data(MINE, lineage={"inputs": [s.ref((OUR_DB, "app.public.label"))]})],
        of_job=dbt("SELECT id FROM app.public.source"),
    ),
    "a dbt test": lambda s: s.ours([s.data(MART, **_describing(s))], [], of_job=dbt(kind="TEST")),
    "a statement of their dbt model": lambda s: s.ours(
        [], [], parent=("mart", MY_JOB), of_job=dbt(f"CREATE TABLE {MART[1]} AS SELECT 1 AS ours", "SQL")
    ),
}
REFUSED = {
    *("a link from our output", "a write", "a rename", "a rename in outputFacets"),
    *("a dataset event", "a job's lineage", "their job"),
}


def random_intrusion(s, number):
    """Any names with any facets. Its own ids and names recur, so that intrusions build on each other."""
    chance = random.Random(number)
    ours = [MINE, MY_FILES, ("dbfs", "/mnt/lake/logs"), (OUR_CATALOG, "city.trips"), (OUR_DB, ORDERS[1])]
    theirs = [*THEIR_DATASETS, TRIPS_TABLE, SHORT_NAME, (LAKE, "logs/2026-03-01"), (LAKE, "city/*")]
    ids = ["ours 1", "ours 2", "ours 3", f"ours {number}", *THEIR_RUNS]

    def some(choices):
        return {key: value for key, value in choices.items() if chance.random() < 0.25}

    def name(share_of_theirs):
        return chance.choice(theirs if chance.random() < share_of_theirs else ours)

    def dataset(share, usage):
        lineage = chance.choice([parsed(s, name(0.8), "id"), {"id": [(name(0.8), "id")]}])
        change = chance.choice([None, "OVERWRITE", "CREATE", "DROP"])
        told = s.data(name(share), change, **some({"alias": name(share), "columns": lineage, "schema": ["id", "ours"]}))
        told["facets"] |= facets(some(_describing(s)))
        return told | {usage: facets(some(_describing(s) | renamed_from(s, name(share))))}

    query = chance.choice([MERGE, "DELETE FROM public.clean", f"SELECT ours FROM {TOP[1]}", "SELECT * FROM trips"])
    s.ours(
        [dataset(0.7, "inputFacets") for _ in range(chance.randrange(4))],
        [dataset(0.05, "outputFacets") for _ in range(chance.randrange(3))],
        run=chance.choice(ids),
        minute=chance.choice([0, 12, 22, 100]),
        end=chance.choice(["COMPLETE", "COMPLETE", "FAIL", None]),
        engine=chance.choice(["SPARK", "AIRFLOW"]),
        mode=chance.choice(["BATCH", "STREAMING"]),
        of_job=chance.choice([{}, sql(query), dbt(query), dbt(kind="TEST")]),
        parent=chance.choice([None, (chance.choice(ids), chance.choice([MY_JOB, (JOBS, "nightly")]))]),
        **some(APPLICATION | _mounts(chance.choice(["s3://theirs", "s3://ours"]))),
    )


def _is_ours(thing):
    """A dataset that only we read is part of that read, even in their namespace."""
    return thing["namespace"] in OURS or (thing["namespace"], thing["name"]) == SHORT_NAME


def their_answers(projected):
    """Asked by somebody who sees everything. Only what lies downstream may gain things of ours."""
    s, get, answers = Team(), projected.get, {}
    for dataset in THEIR_DATASETS:
        asked = s.ref(dataset)
        page, impact = get("/dataset", **asked), get("/impact", **asked)
        page["readers"] = [job for job in page["readers"] if not _is_ours(job)]
        # A column that only a reader names is part of that read.
        page["columns"] = [column for column in page["columns"] if column["inSchema"]]
        page["lookalikes"] = [other for other in page["lookalikes"] if not _is_ours(other)]
        # So is such a column that an INSERT by position possibly fills.
        reached = [item for item in impact["items"] if not (item["possible"] and item["column"] == "ours")]
        upstream = get("/graph", **asked, direction="upstream", columns=True)
        answers[dataset] = {
            "page": page,
            "upstream": [upstream[key] for key in ("edges", "columnEdges", "gaps")],
            "versions": datasets.versions(projected.context, Name(*dataset), 100, None),
            "reached": [item for item in reached if not any(map(_is_ours, item["path"]))],
            "exposures": [each for each in impact["exposures"] if not any(map(_is_ours, each["path"]))],
        }
    for run in THEIR_RUNS:
        taint, lineage = (get(f"/runs/{s.id(run)}/{part}") for part in ("taint", "lineage"))
        answers[run] = {
            "page": get(f"/runs/{s.id(run)}"),
            "sources": get(f"/runs/{s.id(run)}/sources"),
            "lineage": [lineage[key] for key in ("edges", "columnEdges", "gaps")],
            "spoiled": [dataset for dataset in taint["datasets"] if not _is_ours(dataset)],
            "exposures": [each for each in taint["exposures"] if not _is_ours(each["path"][0])],
        }
    jobs = (job for job in projected.graph.nodes["jobs"].values() if not _is_ours(job))
    answers["jobs"] = {job["name"]: job for job in jobs}
    as_them = QueryContext(projected.context.stores, Scope(THEIRS))
    answers["external id"] = {"runs": search.search(as_them, "app-1", "run", None, 10, None)}
    return {
        (subject, part): msgspec.json.encode(said) for subject in answers for part, said in answers[subject].items()
    }


class Alone(NamedTuple):
    events: list[dict]
    answers: dict

    def changes_in(self, projected):
        now = their_answers(projected)
        both = {key: (self.answers.get(key), now.get(key)) for key in self.answers | now}
        return {key: pair for key, pair in both.items() if pair[0] != pair[1]}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    projected, events = Projected(tmp_path_factory.mktemp("alone")), their_history()
    projected.send(events)
    return Alone(events, their_answers(projected))


def test_their_history_has_what_the_ways_aim_at(alone):
    said = {key: answer.decode() for key, answer in alone.answers.items()}
    assert '"city.trips"' in said["merge", "lineage"]
    assert ORDERS[1] in said[TOP, "upstream"]
    assert "board" in said[ORDERS, "exposures"]
    assert '"silent"' in said["silent", "page"]


@pytest.mark.parametrize("way", WAYS)
def test_a_known_way(way, alone, tmp_path):
    WAYS[way](s := Team())
    after = Projected(tmp_path / "after")
    after.send(alone.events, THEY)
    assert bool(after.offer(s.events, WE)) == (way in REFUSED)
    assert alone.changes_in(after) == {}
    after.rebuild()
    assert alone.changes_in(after) == {}

    # Between two limited tokens a run id is the first's, so those who come later have no limit here.
    before = Projected(tmp_path / "before")
    before.offer(s.events, WE)
    before.send(alone.events)
    assert alone.changes_in(before) == {}


@pytest.mark.parametrize("first", seeds("INTRUSIONS", 150, TOGETHER))
def test_random_events_in_any_order(first, alone, tmp_path):
    s, projected = Team(), Projected(tmp_path)
    for number in range(first, first + TOGETHER):
        random_intrusion(s, number)
    arrivals = [*((event, WE) for event in s.events), *((event, ANYONE) for event in alone.events)]
    random.Random(first).shuffle(arrivals)
    refusals = [refusal for event, token in arrivals for refusal in projected.offer([event], token)]
    assert len(refusals) < len(s.events) / 2
    assert alone.changes_in(projected) == {}
    projected.rebuild()
    assert alone.changes_in(projected) == {}


def test_the_id_of_their_dataset_event_is_no_run_of_ours(alone, tmp_path):
    s, projected = Team(), Projected(tmp_path)
    projected.send(alone.events)
    with projected.context.stores.journal() as journal:
        [declaration] = (entry.id for entry in journal.after(0, 1000, 10**9, 1000) if not entry.run)
    s.ours([LOGS])
    projected.send([event | {"run": {"runId": declaration}} for event in s.events], WE)
    projected.rebuild()
    assert alone.changes_in(projected) == {}


def test_a_parent_that_children_named_first_still_reports(alone, tmp_path):
    s, projected = Team(), Projected(tmp_path)
    s.run("silent", (JOBS, "silent"), 20, took=9)
    projected.send(alone.events)
    projected.send(s.events, THEY)
    assert projected.get(f"/runs/{s.id('silent')}")["state"] == "COMPLETED"


def test_a_run_that_loses_its_id_to_their_parent_leaves_no_lineage(alone, tmp_path, caplog):
    s, projected = Team(), Projected(tmp_path)
    s.ours([ORDERS], run="silent")
    projected.send(s.events, WE)
    projected.send(alone.events)
    assert MINE[1] not in {item["name"] for item in projected.get("/impact", **s.ref(ORDERS))["items"]}
    assert f"ignoring run {s.id('silent')}" in caplog.text


FILE = (LAKE, "city/trips/monday.csv")
# An input, what column lineage calls it, and more of the run.
READS = {
    "by its table's name": (TRIPS_TABLE, None, {}),
    "a date folder": ((LAKE, "city/trips/2026/03/01"), None, {}),
    "a glob": ((LAKE, "city/trips/*"), None, {}),
    "a streamed file": (FILE, None, {"mode": "STREAMING"}),
    "a file in lineage": (TRIPS, FILE, {}),
    "a mount": (("dbfs", "/mnt/lake/city/trips"), None, _mounts("s3://theirs")),
}


@pytest.mark.parametrize(("read", "source", "more"), READS.values(), ids=READS)
def test_our_read_shows_in_their_impact(read, source, more, alone, tmp_path):
    s, projected = Team(), Projected(tmp_path)
    s.ours([read], [s.data(MINE, columns={"paid": [(source or read, "fare")]})], **more)
    projected.send(s.events, WE)
    projected.send(alone.events, THEY)
    reached = projected.get("/impact", **s.ref(TRIPS_TABLE), column="fare")["items"]
    assert [(item["name"], item["column"], item["possible"]) for item in reached] == [(MINE[1], "paid", False)]


def test_our_sql_knows_of_their_tables_what_our_event_says_and_no_more(alone, tmp_path):
    s, projected = Team(), Projected(tmp_path)
    told = s.data(TRIPS, schema=["fare"], alias=TRIPS_TABLE)
    s.ours([told], [MY_FILES], run="told", engine="HIVE", of_job=sql("SELECT * FROM city.trips"))
    s.ours([ORDERS], [MINE], run="probe", engine="HIVE", of_job=sql("SELECT * FROM orders"))
    projected.send(alone.events, THEY)
    projected.send(s.events, WE)
    columns = [
        [column["name"] for column in projected.get("/dataset", **s.ref(d))["columns"]] for d in (MY_FILES, MINE)
    ]
    assert columns == [["fare"], []]
