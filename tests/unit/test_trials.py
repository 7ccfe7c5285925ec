"""What two trials must not pass as the same. Production has their tables, and nothing else."""

import json

import pytest

from model.check.records import Recorded, Records
from model.check.trials.reading import trial_of
from model.check.trials.review import review_trials
from model.check.trials.runs import Renames, runs_of, tables_behind
from model.datasets.conventions import Conventions
from model.datasets.table_names import table_among
from tests.support.catalyst import alias, column, node, read, select, written
from tests.support.recordings import events_of


def reviewed(*sides):
    renames, conventions, runs = Renames({}), Conventions(), [runs_of(events, "events") for events in sides]
    tables = tables_behind([*runs[0], *runs[1]], renames, conventions, lambda _: None)
    own = {table.name: table for table in tables.values()}
    records = Records({name: Recorded(it) for name, it in own.items()}, lambda p: table_among([*own.values()], p))
    return review_trials(*(trial_of(each, tables, conventions) for each in runs), own, records, renames)


def reasons(base, head):
    return " ".join(doubt.reason for doubt in reviewed(base, head).doubts)


def dataset(name, **types):
    fields = [{"name": column, "type": kind} for column, kind in types.items()]
    return {"namespace": "postgres://db:5432", "name": name, "facets": {"schema": {"fields": fields}}}


def event(at, job, job_facets, run_facets, inputs=(), outputs=()):
    return {
        "eventType": "COMPLETE",
        "eventTime": f"2026-03-01T00:00:{at:02}Z",
        "run": {"runId": f"run {at}", "facets": run_facets},
        "job": {"namespace": "jobs", "name": job, "facets": job_facets},
        "inputs": list(inputs),
        "outputs": list(outputs),
    }


SPARK = {"jobType": {"integration": "SPARK", "processingType": "BATCH", "jobType": "SQL_JOB"}}
SOURCE = dataset("source", id="long")


def spark_write(at, value=None, kind="long", more=None, job="job"):
    plan = written(select(read("id"), alias("a", 9, value or column("id", 0))))
    return event(at, job, SPARK, {"spark.logicalPlan": plan, **(more or {})}, [SOURCE], [dataset("t", a=kind)])


def dry_run(*steps, job="job"):
    """`write` writes the table t. A statement that names t has it as its table."""

    def step(at, text):
        if text == "write":
            return spark_write(at, more={"upriver_dryRun": {"action": "write"}}, job=job)
        note = {"upriver_dryRun": {"action": "statement", "text": text}}
        return event(at, job, SPARK, note, outputs=[dataset("t", a="long")] * ("t" in text.split()))

    return [step(*each) for each in enumerate(steps)]


DROP, ADD, OTHER = "alter table t drop partition (a = 1)", "alter table t add partition (a = 1)", "drop table u"


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ((DROP, "write"), ("write", DROP)),
        ((DROP, ADD), (ADD, DROP)),
        ((DROP, "write"), ("write", DROP, OTHER)),
        (("call tidy()", "write"), ("write", "call tidy()")),
        (("call tidy()", "call tidy()", "write"), ("call tidy()", "write", "call tidy()")),
    ],
)
def test_a_statement_that_moves_is_a_doubt(base, head):
    assert f"{base[0]} has other actions around it" in reasons(dry_run(*base), dry_run(*head))
    assert not reasons(dry_run(*base), dry_run(*base))


@pytest.mark.parametrize(
    ("base", "head", "is_same"),
    [
        ("call tidy('a b')", "call  tidy('a b') -- Monthly.\n", True),
        ("call tidy('a b')", "call tidy('a  b')", False),
        ("call tidy(1 -- a\n, 2\n)", "call tidy(1 -- a , 2\n)", False),
    ],
)
def test_the_layout_of_a_statement_counts_only_where_it_has_a_meaning(base, head, is_same):
    assert (not reasons(dry_run(base), dry_run(head))) == is_same


def test_a_statement_that_goes_is_missed_in_a_program_of_another_name_too():
    assert not reasons(dry_run(DROP, "write"), dry_run(DROP, "write", job="other"))
    assert "has gone" in reasons(dry_run(DROP, "write"), dry_run("write", job="other"))


def test_sql_counts_where_other_code_writes_its_table_too():
    def trial(value):
        sql = {"sql": {"query": f"INSERT INTO t (a) SELECT {value} FROM other"}}
        return [spark_write(0), event(1, "load", sql, {}, [dataset("other", id="long")], [dataset("t", a="long")])]

    assert "its SQL has changed" in reasons(trial("id"), trial("id + 1"))
    assert "its SQL" not in reasons(trial("id"), trial("id"))
    same = reviewed(trial("id"), trial("id"))
    assert not same.differences
    (rewrite,) = same.rewrites.values()
    assert {source.name for each in rewrite.mappings for source, _ in each.sources} == {"source", "other"}


def test_a_null_of_another_type_is_retyped():
    base, head = ([spark_write(0, node("Literal", value=None, dataType=kind), kind)] for kind in ("long", "string"))
    assert [(each.node[1], each.kind) for each in reviewed(base, head).differences] == [("a", "retyped")]


def unseen(job):
    return [each for each in events_of("unseen-plan") if each["job"]["name"].endswith(job)]


@pytest.mark.parametrize("job", ["lake_from_iceberg", "lake_from_catalog"])
def test_a_filter_that_the_source_may_have_run_is_a_doubt(job):
    assert "may run filters itself" in reasons(unseen(job), unseen(job))


def test_iceberg_can_say_that_it_ran_no_filter():
    events = json.loads(json.dumps(unseen("lake_from_iceberg")))
    for facets in (table.get("inputFacets", {}) for each in events for table in each["inputs"]):
        facets.get("icebergScanReport", {})["filterDescription"] = ""
    assert "may run filters itself" not in reasons(events, events)


def test_a_read_of_sparks_without_its_plan_is_a_doubt():
    events = [event(0, "job.collect_limit", SPARK, {}, [SOURCE])]
    assert "no plan to compare" in reasons(events, events)


def test_a_dry_run_hides_no_filter_in_a_query():
    leaf = read("id", "spare")
    leaf[0]["upriver_reads"] = {"datasets": [SOURCE]}
    facets = {"spark.logicalPlan": written(select(leaf, column("id", 0))), "upriver_dryRun": {"action": "write"}}
    runs = runs_of([event(0, "job", SPARK, facets, [dataset("source", id="long", spare="long")], [dataset("t")])], "")
    tables = tables_behind(runs, Renames({}), Conventions(), lambda _: None)
    [write] = trial_of(runs, tables, Conventions()).actions
    assert (len(write.mapping.flows), write.mapping.gaps) == (1, ())


def test_a_format_is_compared_only_where_both_trials_show_it():
    def saved(**table):
        plan = written(select(read("id"), column("id", 0)))
        plan["plan"][0] |= {"table": table}
        target = dataset("t", id="long")
        target["facets"] |= {"lifecycleStateChange": {"lifecycleStateChange": "CREATE"}} if table else {}
        return [event(0, "job", SPARK, {"spark.logicalPlan": plan}, [SOURCE], [target])]

    for base, is_shown in ((saved(provider="orc"), True), (saved(), False)):
        assert ("format" in str(reviewed(base, saved(provider="parquet")).differences)) == is_shown
