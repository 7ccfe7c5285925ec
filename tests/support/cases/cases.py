"""Small histories with their right answers under docs/reference/rules.md, most reduced from faults that
users reported against other lineage stores. The answers are model-labelled.
"""

import random
from datetime import timedelta

from tests.support.cases.story import EPOCH, Story, clock

CASES = []
case = CASES.append
UP, DOWN = {"direction": "upstream"}, {"direction": "downstream"}


# Events of one run


@case
def a_run_ends_whichever_event_arrives_last(s: Story):
    s.run("r1", "load", 0, ["raw"], ["clean"], took=5)
    s.expect_run("r1", state="COMPLETED", job="load", started=EPOCH, ended=EPOCH + timedelta(minutes=5))
    s.expect_graph("clean", edges=["raw > clean"], edge_runs=["r1"], pending=[])


@case
def complete_after_fail_is_still_a_failure(s: Story):
    s.run("r1", "load", 0, ["raw"], ["stock"])
    s.run("r2", "load", 10, ["other"], [s.data("stock", "OVERWRITE")], end="FAIL")
    s.event("r2", "load", "COMPLETE", 12, ["other"], [s.data("stock", "OVERWRITE")])
    s.run("r3", "report", 20, ["stock"], ["sheet"])
    s.expect_run("r2", state="FAILED")
    s.expect_run("r2", "/lineage", edges=["other > stock"])
    s.expect_run("r3", "/sources", read=["r1"])
    s.expect_graph("sheet", UP, edges=["raw > stock", "stock > sheet"])


@case
def a_bare_closing_event_erases_nothing(s: Story):
    stream = {"engine": "FLINK", "mode": "STREAMING"}
    s.event("r1", "sessionize", "START", 0, ["clicks"], ["visits"], **stream)
    s.event("r1", "sessionize", "RUNNING", 1, **stream)
    s.event("r1", "sessionize", "FAIL", 60, **stream)
    s.run("r2", "count", 30, ["visits"], ["totals"])
    s.expect_graph("visits", UP, edges=["clicks > visits"])
    s.expect_run("r2", "/sources", read=["r1"])


@case
def an_unfinished_run_shows_but_replaces_nothing(s: Story):
    s.run("r1", "load", 0, ["old"], ["clean"])
    s.run("r2", "load", 10, ["new"], ["clean"], end=None)
    s.expect_run("r2", state="RUNNING")
    s.expect_graph("clean", edges=["old > clean", "new > clean"], pending=["new"])


@case
def datasets_and_facets_add_up_over_events(s: Story):
    def written(rows):
        return {**s.ref("out"), "outputFacets": {"outputStatistics": {"rowCount": rows, "size": 2**63 - 1}}}

    s.event("r1", "load", "START", 0, ["a"])
    s.event("r1", "load", "RUNNING", 1, ["b"], [written(10)])
    s.event("r1", "load", "RUNNING", 2, [], [written(25)])
    s.event("r1", "load", "COMPLETE", 3, [], ["out"])
    s.expect_run("r1", rows=25)
    s.expect_run("r1", "/lineage", edges=["a > out", "b > out"])


@case
def times_are_instants_not_strings(s: Story):
    s.event("r1", "load", "COMPLETE", 0, ["old"], ["t"])["eventTime"] = "2026-03-01T09:00:00+09:00"
    s.event("r2", "load", "COMPLETE", 0, ["mid"], ["t"])["eventTime"] = "2026-03-01T00:30:00.123456789Z"
    s.event("r3", "load", "COMPLETE", 0, ["new"], ["t"])["eventTime"] = "2026-03-01T02:00:00+01:00[Europe/Paris]"
    s.expect_run("r1", ended=EPOCH)
    s.expect_graph("t", edges=["new > t"])


@case
def one_run_id_in_two_spellings(s: Story):
    s.event("r1", "load", "START", 0, ["raw"])["run"]["runId"] = s.id("r1").upper().replace("-", "")
    s.event("r1", "load", "COMPLETE", 1, [], ["clean"])
    s.expect_run("r1", "/lineage", edges=["raw > clean"])


# Input that is odd but ordinary


@case
def an_event_needs_no_type(s: Story):
    s.event("r1", "load", None, 0, ["raw"], ["clean"])
    s.expect_run("r1", state="UNKNOWN")
    s.expect_graph("clean", edges=["raw > clean"])


@case
def a_broken_facet_costs_only_itself(s: Story):
    output = s.data("clean", columns={"id": ["raw.id"]})
    output["facets"]["schema"] = {"fields": "id,name"}
    s.run("r1", "load", 0, ["raw"], [output])
    s.expect_run("r1", state="COMPLETED", warned=True)
    s.expect_run("r1", "/lineage", flows=["raw.id > clean.id"])


@case
def names_are_kept_whole(s: Story):
    left, right = (f"jdbc:h2:{s.salt}:a", "b:c"), (f"jdbc:h2:{s.salt}:a:b", "c")
    odd = "заказы `2024` 订单 '}) #1?x=%2F&y"
    s.run("r1", "2024", 0, [left], [odd])
    s.run("r2", "other", 0, [right], ["plain"])
    s.expect_graph(left, edges=[f"b:c > {odd}"])
    s.expect_graph(right, edges=["c > plain"])
    s.expect_graph(odd, edges=[f"b:c > {odd}"])


@case
def long_and_unprintable_text_is_stored(s: Story):
    noise = random.Random(1).randbytes(125_000).hex()
    output = s.data("clean", columns={noise[:12_000]: ["raw.doc"]})
    output["facets"]["schema"] = {"fields": [{"name": noise[:12_000], "type": noise}]}
    s.run("r1", "job " + noise[:12_000], 0, ["raw"], [output], errorMessage={"message": "a\0b \ud83d"})
    s.expect_run("r1", "/lineage", flows=[f"raw.doc > clean.{noise[:12_000]}"])


@case
def a_job_event_declares_lineage_without_a_run(s: Story):
    s.static(0, "JobEvent", job=s.ref("view"), inputs=[s.ref("old")], outputs=[s.ref("v")])
    s.static(5, "JobEvent", job=s.ref("view"), inputs=[s.ref("new")], outputs=[s.ref("v")])
    s.expect_graph("v", edges=["new > v"], edge_runs=[""])


# Parents


@case
def a_parent_does_not_cross_its_childrens_edges(s: Story):
    s.run("app", "billing_app", 0, took=10)
    s.run("c1", "billing_app.one", 1, ["a"], ["b"], parent=("app", "Billing App"))
    s.run("c2", "billing_app.two", 3, ["x"], ["y"], parent=("app", "Billing App"))
    s.expect_run("app", job="billing_app")
    s.expect_run("app", "/lineage", edges=["a > b", "x > y"])


@case
def a_parent_named_once_is_kept_even_if_it_never_reports(s: Story):
    s.event("r1", "nightly.load", "START", 0, ["a"], ["b"], parent=("dag", "nightly"))
    s.event("r1", "nightly.load", "COMPLETE", 1, ["a"], ["b"])
    s.expect_run("r1", parent="dag")
    s.expect_run("dag", state="UNKNOWN", job="nightly")


@case
def two_appends_of_one_application_both_count(s: Story):
    s.run("r0", "app.insert.t", 0, ["retired"], ["t"], parent=("monday", "app"))
    s.run("r1", "app.insert.t", 10, ["a"], ["t"], parent=("tuesday", "app"))
    s.run("r2", "app.insert.t", 12, ["b"], ["t"], parent=("tuesday", "app"))
    s.expect_graph("t", edges=["a > t", "b > t"])


@case
def an_edited_query_that_renames_its_job_still_replaces(s: Story):
    s.run("r1", "app.execute_insert.t", 0, ["a"], ["t"], parent=("monday", "app"))
    s.run("r2", "app.adaptive_spark_plan.t", 10, ["b", "c"], ["t"], parent=("tuesday", "app"))
    s.expect_graph("t", edges=["b > t", "c > t"])


# Identity


@case
def a_late_symlink_joins_what_is_already_stored(s: Story):
    path = (f"s3://{s.salt}", "lake/orders")
    s.run("r1", "write", 0, ["raw"], [s.data(path, "OVERWRITE", columns={"id": ["raw.id"]})])
    s.run("r2", "read", 10, ["shop.orders"], [s.data("report", columns={"id": ["shop.orders.id"]})])
    s.static(20, "DatasetEvent", dataset=s.data(path, alias="shop.orders"))
    s.expect_graph(path, edges=["raw > shop.orders", "shop.orders > report"])
    s.expect_graph("report", {"column": "id"}, flows=["raw.id > shop.orders.id", "shop.orders.id > report.id"])
    s.expect_run("r2", "/sources", read=["r1"])


@case
def one_table_name_in_two_catalogs_is_two_tables(s: Story):
    for account in "12":
        table = (f"arn:aws:glue:eu-west-1:{s.salt}{account}", "table/sales/orders")
        path = (f"s3://{s.salt}-{account}", "orders")
        s.run(f"r{account}", f"load{account}", 0, [f"raw{account}"], [s.data(path, alias=table)])
        s.expect_graph(table, edges=[f"raw{account} > table/sales/orders"])


@case
def spellings_and_partitions_of_one_path(s: Story):
    s.run("r1", "write", 0, ["raw"], [(f"s3a://{s.salt}", "/events/day=2026-03-01/hour=01/")])
    s.run("r2", "read", 10, [(f"s3://{s.salt}", "events")], ["report"])
    s.run("r3", "other", 10, [(f"s3://{s.salt}", "Events")], ["unrelated"])
    s.expect_graph("raw", edges=["raw > events", "events > report"])


@case
def a_column_in_another_case_is_the_same_column(s: Story):
    s.run("r1", "write", 0, ["raw"], [s.data("orders", schema=["order_id"], columns={"order_id": ["raw.id"]})])
    s.run("r2", "read", 10, ["orders"], [s.data("report", columns={"id": ["orders.ORDER_ID"]})])
    s.expect_graph("report", {"column": "id"}, flows=["raw.id > orders.order_id", "orders.order_id > report.id"])
    s.expect("/dataset", s.ref("orders"), columns=["order_id"])


# Columns


@case
def columns_need_no_schema_and_missing_ones_are_gaps(s: Story):
    s.run("r1", "load", 0, ["raw"], [s.data("clean", columns={"code": ["raw.code"]})])
    s.run("r2", "score", 5, ["clean"], [s.data("scored", schema=["code", "score"], columns={"code": ["clean.code"]})])
    s.expect_run("r1", "/lineage", flows=["raw.code > clean.code"], gaps=[])
    s.expect_run("r2", "/lineage", gaps=["scored.score"])


@case
def both_encodings_of_a_filter_give_one_graph(s: Story):
    kept = s.field("raw.status", "INDIRECT/FILTER")
    s.run("new", "a", 0, ["raw"], [s.data("x", columns={"id": ["raw.id"], "v": ["raw.v"]}, whole=[kept])])
    s.run("old", "b", 0, ["raw"], [s.data("y", columns={"id": ["raw.id", kept], "v": ["raw.v", kept]})])
    for run, out in (("new", "x"), ("old", "y")):
        s.expect_run(run, "/lineage", flows=[f"raw.id > {out}.id", f"raw.v > {out}.v", f"raw.status ~ {out}.*"])
        s.expect_graph(out, {"column": "v"}, flows=[f"raw.v > {out}.v"])
        s.expect_graph(out, {"column": "v", "indirect": "true"}, flows=[f"raw.v > {out}.v", f"raw.status ~ {out}.*"])


@case
def an_influence_on_a_dataset_reaches_what_its_columns_feed(s: Story):
    s.run("r1", "a", 0, ["raw"], [s.data("x", columns={"v": ["raw.v"]}, whole=[s.field("raw.on", "INDIRECT/FILTER")])])
    s.run("r2", "b", 5, ["x"], [s.data("y", columns={"w": ["x.v"]})])
    s.expect_graph("raw", {"column": "on", **DOWN}, flows=[])
    s.expect_graph("raw", {"column": "on", "indirect": "true", **DOWN}, flows=["raw.on ~ x.*", "x.v > y.w"])


@case
def each_source_keeps_its_own_transformations(s: Story):
    columns = {
        "hash": [s.field("raw.email", "DIRECT/TRANSFORMATION/masking")],
        "leak": [s.field("raw.email", "DIRECT/TRANSFORMATION/masking", "DIRECT/IDENTITY")],
        "name": [s.field("raw.nick", "DIRECT/TRANSFORMATION", "INDIRECT/CONDITIONAL")],
        "plain": [s.field("raw.code")],
    }
    s.run("r1", "load", 0, ["raw"], [s.data("t", columns=columns)])
    types = ["DIRECT/TRANSFORMATION", "DIRECT/IDENTITY/TRANSFORMATION", "DIRECT/TRANSFORMATION", "INDIRECT/CONDITIONAL"]
    s.expect_run("r1", "/lineage", masked=["raw.email > t.hash"], types=[*types, "UNKNOWN"])
    s.expect_graph("t", {"column": "plain"}, flows=["raw.code > t.plain"])


@case
def two_jobs_writing_one_column_keep_an_edge_each(s: Story):
    s.run("r1", "copy", 0, ["a"], [s.data("t", columns={"v": ["a.v"]})])
    s.run("r2", "sum", 5, ["b"], [s.data("t", columns={"v": [s.field("b.v", "DIRECT/AGGREGATION")]})])
    s.run("r3", "copy", 10, ["a"], [s.data("t", columns={"v": ["a.v"]})])
    s.expect_graph("t", {"column": "v"}, types=["DIRECT/IDENTITY", "DIRECT/AGGREGATION"])
    s.expect_graph("t", edge_runs=["r2", "r3"])


@case
def several_outputs_follow_their_column_lineage(s: Story):
    outputs = [s.data("x", columns={"v": ["a.v"]}), s.data("y", columns={"v": ["b.v"]})]
    s.run("r1", "multi", 0, ["a", "b"], outputs)
    s.expect_run("r1", "/lineage", edges=["a > x", "b > y"])


@case
def a_cycle_is_walked_once_and_a_cut_is_reported(s: Story):
    for minute, (source, target) in enumerate(["ab", "bc", "ca"]):
        s.run(target, f"to_{target}", minute * 5, [source], [s.data(target, columns={"v": [f"{source}.v"]})])
    s.expect_graph("a", {"column": "v", **UP}, flows=["a.v > b.v", "b.v > c.v", "c.v > a.v"], truncated=False)
    s.expect_graph("a", {"depth": 1, **DOWN}, edges=["a > b"], truncated=True)


# Time


@case
def a_changed_mapping_replaces_the_old_one_and_history_keeps_it(s: Story):
    s.run("r1", "load", 0, ["a"], [s.data("t", columns={"id": ["a.id"], "note": ["a.note"]})])
    s.run("r2", "load", 10, ["b"], [s.data("t", columns={"id": ["b.id"]})])
    before, now = ["a.id > t.id", "a.note > t.note"], ["b.id > t.id"]
    s.expect_graph("t", {"columns": "true"}, edges=["b > t"], flows=now)
    s.expect_graph("t", {"columns": "true", "at": clock(5)}, edges=["a > t"], flows=before)
    s.expect_graph("t", {"columns": "true", "since": clock(0), "until": clock(20)}, flows=before + now)
    s.expect_run("r1", "/lineage", flows=before)


@case
def an_output_left_out_of_the_latest_run_keeps_its_lineage(s: Story):
    s.run("r1", "split", 0, ["raw"], ["people", "addresses"])
    s.run("r2", "split", 10, ["raw"], ["people"])
    s.expect_graph("addresses", UP, edge_runs=["r1"])


@case
def a_new_overwriter_replaces_the_old_but_not_an_appender(s: Story):
    s.run("r1", "load_v1", 0, ["old"], [s.data("t", "OVERWRITE")])
    s.run("r2", "top_up", 5, ["extra"], ["t"])
    s.run("r3", "load_v2", 10, ["new"], [s.data("t", "OVERWRITE")])
    s.run("r4", "top_up", 20, [], [s.data("t", "CREATE")])
    s.expect_graph("t", edges=["extra > t", "new > t"])


@case
def save_as_table_reports_twice_and_writes_once(s: Story):
    for app, minute, source in [("app_monday", 0, "old"), ("app_tuesday", 10, "new")]:
        outer = s.data("t", "CREATE", columns={"v": [f"{source}.v"]})
        inner = s.data("t", "OVERWRITE", columns={"w": [f"{source}.w"]})
        s.run(f"{app}.outer", f"{app}.create", minute, [source], [outer], parent=(app, app), took=3)
        s.run(f"{app}.inner", f"{app}.insert", minute + 1, [source], [inner], parent=(app, app))
    s.expect_graph("t", {"columns": "true"}, edge_runs=["app_tuesday.outer"], flows=["new.v > t.v", "new.w > t.w"])


@case
def an_unconfirmed_overwrite_clears_nothing(s: Story):
    counted = {**s.data("t", "OVERWRITE"), "outputFacets": {"outputStatistics": {"rowCount": 5}}}
    s.run("bad", "load", 0, ["a"], [counted])
    s.run("fix", "load", 10, ["b"], [s.data("t", "OVERWRITE")])
    s.expect_graph("t", edges=["a > t", "b > t"])
    s.expect_run("bad", "/taint", dirty=["t"])


@case
def lineage_survives_a_dropped_temporary_table(s: Story):
    s.run("r1", "stage", 0, ["raw"], ["tmp"])
    s.run("r2", "publish", 5, ["tmp"], ["final"])
    s.run("r3", "tidy", 10, [], [s.data("tmp", "DROP")])
    s.expect_graph("final", UP, edges=["raw > tmp", "tmp > final"])
    s.expect("/dataset", s.ref("tmp"), dropped=True)


@case
def a_read_sees_the_last_overwrite_and_later_appends(s: Story):
    for run, minute, change in [("w1", 0, "OVERWRITE"), ("w2", 10, "OVERWRITE"), ("w3", 20, None), ("w4", 40, None)]:
        s.run(run, "load", minute, ["raw"], [s.data("t", change)])
    s.run("slow", "backfill", 25, ["raw"], ["t"], took=10)
    s.run("r", "report", 30, ["t"], ["sheet"], took=30)
    s.expect_run("r", "/sources", read=["w2", "w3"])


@case
def a_declared_version_beats_the_clock(s: Story):
    s.run("w1", "load", 0, ["raw"], [s.data("prices", "OVERWRITE", version="1")])
    s.run("w2", "load", 10, ["raw"], [s.data("prices", "OVERWRITE", version="2")])
    s.run("r", "audit", 20, [s.data("prices", version="1")], ["sheet"])
    s.expect_run("r", "/sources", read=["w1"])


@case
def an_update_in_place_does_not_read_itself(s: Story):
    s.run("r1", "open", 0, ["raw"], [s.data("ledger", "OVERWRITE")])
    s.run("r2", "merge", 10, ["ledger"], ["ledger"], took=0)
    s.expect_run("r2", "/sources", read=["r1"])


@case
def taint_follows_runs_and_ends_where_data_was_rewritten(s: Story):
    def step(run, minute, source, target, change="OVERWRITE"):
        s.run(run, f"make_{target}", minute, [source], [s.data(target, change)])

    step("before", 0, "b", "early")
    step("bad", 10, "a", "b")
    step("c1", 20, "b", "c")
    step("log1", 22, "b", "log", None)
    step("d1", 30, "c", "d")
    step("fix", 40, "a", "b")
    step("c2", 50, "b", "c")
    step("log2", 52, "b", "log", None)
    s.expect_run("bad", "/taint", tainted=["c1", "log1", "d1"], dirty=["log", "d"], rerun="make_log make_d")


@case
def a_stream_passes_taint_on_from_the_moment_it_arrives(s: Story):
    s.run("stream", "enrich", 0, ["clicks"], ["visits"], end=None, engine="FLINK", mode="STREAMING")
    s.run("early", "count", 5, ["visits"], ["morning"])
    s.run("bad", "app.insert", 10, ["raw"], ["clicks"], parent=("app", "app"))
    s.run("late", "count", 20, ["visits"], ["evening"])
    s.expect_run("app", "/taint", tainted=["stream", "late"], dirty=["clicks", "visits", "evening"])
