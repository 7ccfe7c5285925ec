"""Recovery on recordings of real Spark, against model-labelled truth that was written from the jobs' code."""

import json
import re

import msgspec
import pytest

from model.datasets.mapping import Flow, Gap, Reason, Table
from model.datasets.names import Name
from model.spark_plan import Operator, clues_from, operators, parse_plan, recover
from tests.support.plan_recordings import clues_of, recovered_edges, recovery_of, reported_edges, run_writing, runs_of
from tests.support.recordings import true_edges

CUSTOMERS, ORDERS, OLD_ORDERS = (Name("file", f"/lake/raw/{name}") for name in ("customers", "orders", "old_orders"))
# Recording, truth, then true edges: in all, reported, found from each run alone, and found with clues.
SCORES = [
    ("kept-aside-plan", "kept-aside", 52, 41, 52, 52),
    ("udf-plan", "udf", 93, 57, 90, 93),
    ("udf-plan-spark35", "udf", 93, 57, 90, 93),
    ("constructs-plan", "constructs", 88, 32, 81, 87),
    ("constructs-plan-spark35", "constructs", 88, 32, 81, 87),
    ("traps-plan", "traps", 55, 25, 52, 52),
    ("tables-plan", "tables", 17, 9, 16, 17),
    ("iceberg-plan", "iceberg-plan", 20, 10, 20, 20),
    ("delta-plan", "delta-plan", 20, 7, 15, 15),
]
RECORDINGS = [score[0] for score in SCORES] + ["jdbc-plan", "typed", "shop-scores"]


def flows_into(recording: str, output: str, column: str | None) -> list[Flow]:
    return [flow for flow in recovery_of(recording, output).flows if flow.column == column]


def sources_of(recording: str, output: str, column: str | None) -> set[tuple[str, str, str]]:
    return {(flow.source_column, flow.type, flow.origin) for flow in flows_into(recording, output, column)}


def outline(operator: Operator) -> list[tuple[str, str | None, Name | None]]:
    below = [line for child in operator.children for line in outline(child)]
    return [(operator.kind, operator.detail, operator.dataset), *below]


@pytest.mark.parametrize(("recording", "truth", "total", "by_listener", "alone", "with_clues"), SCORES)
def test_true_edges_are_found_and_no_false_one_is_added(
    recording: str, truth: str, total: int, by_listener: int, alone: int, with_clues: int
) -> None:
    true, reported = true_edges(truth), reported_edges(recording)
    found_alone, found = recovered_edges(recording, {}), recovered_edges(recording, clues_of(recording))

    assert (found | found_alone) - true - reported == set()
    assert (reported & true) - found == set()
    assert [len(edges & true) for edges in (true, reported, found_alone, found)] == [
        total,
        by_listener,
        alone,
        with_clues,
    ]


@pytest.mark.parametrize("recording", RECORDINGS)
def test_results_depend_on_neither_order_nor_ids(recording: str) -> None:
    for run in runs_of(recording):
        text = re.sub(r'"id": (\d+)', lambda found: f'"id": {int(found[1]) + 7000}', json.dumps(run.facet))
        text = re.sub(r'"cteId": (\d+)', lambda found: f'"cteId": {int(found[1]) + 7000}', text)
        later = parse_plan(json.loads(re.sub(r"#(\d+)", r"#7\1", text)))
        inputs = run.inputs[::-1]

        assert operators(later, inputs, {}) == operators(run.plan, run.inputs, {})
        if run.output:
            assert recover(later, run.output, inputs, run.reported[::-1], {}) == run.recovered({})


@pytest.mark.parametrize("recording", RECORDINGS)
def test_a_plan_is_not_changed_by_use(recording: str) -> None:
    for run in runs_of(recording):
        msgspec.json.encode(operators(run.plan, run.inputs, clues_of(recording)))
        if run.output:
            run.recovered(clues_of(recording))

        assert run.plan == parse_plan(run.facet)


def test_an_edge_through_a_python_function_names_it() -> None:
    assert recovery_of("udf-plan", "udf_one_arg").flows == (
        Flow(
            CUSTOMERS, "email", "domain", "DIRECT", ("TRANSFORMATION",), False, "plan", "domain_of(email)", "domain_of"
        ),
        Flow(CUSTOMERS, "id", "id", "DIRECT", ("IDENTITY",)),
    )


def test_a_reported_edge_gains_its_function() -> None:
    assert flows_into("typed", "java_udf", "loud_name") == [
        Flow(CUSTOMERS, "name", "loud_name", "DIRECT", ("TRANSFORMATION",), False, "reported", "shout(name)", "shout")
    ]


def test_a_filter_on_a_python_function_influences_the_whole_dataset() -> None:
    assert flows_into("udf-plan", "udf_filter", None) == [
        Flow(
            CUSTOMERS,
            "email",
            None,
            "INDIRECT",
            ("FILTER",),
            False,
            "plan",
            "domain_of(email) = 'example.com'",
            "domain_of",
        )
    ]


def test_a_pivot_key_is_corrected_to_an_influence() -> None:
    assert sources_of("udf-plan", "pivot", "paid") == {("amount", "DIRECT", "reported"), ("status", "INDIRECT", "plan")}


@pytest.mark.parametrize(
    ("output", "column", "source", "subtype"),
    [
        ("case_on_udf", "fee", "amount", "CONDITIONAL"),
        ("window_rank", "place", "amount", "WINDOW"),
        ("filtered_aggregate", "paid", "status", "CONDITIONAL"),
        ("latest_struct", "latest", "ordered_at", "CONDITIONAL"),
        ("exists", "buys", "customer_id", "CONDITIONAL"),
        ("shuffled", None, "amount", "SORT"),
        ("except_all", None, "status", "FILTER"),
        ("grouping_sets", None, "status", "GROUP_BY"),
    ],
)
def test_influences_have_their_subtype(output: str, column: str | None, source: str, subtype: str) -> None:
    flows = flows_into("constructs-plan", output, column)

    found = [(flow.type, flow.subtypes) for flow in flows if (flow.source, flow.source_column) == (ORDERS, source)]
    assert found == [("INDIRECT", (subtype,))]


def test_the_arguments_of_distinct_are_not_grouping_keys() -> None:
    assert flows_into("constructs-plan", "mixed_distincts", None) == []


def test_a_value_is_masked_only_on_every_path() -> None:
    (hashed,), (leaky,) = (
        flows_into("udf-plan", "udf_of_hash", "token"),
        flows_into("constructs-plan", "two_paths", "leaky"),
    )

    assert [flow.masked for flow in run_writing("constructs-plan", "two_paths").reported] == [True]
    assert (hashed.masked, leaky.masked) == (True, False)


@pytest.mark.parametrize(
    ("recording", "output", "column", "expression"),
    [
        ("udf-plan", "udf_nested", "code", "concat(country, shout(trim(name)))"),
        ("udf-plan", "struct_field", "city", "address.city"),
        ("udf-plan", "two_distincts", "buyers", "count(DISTINCT customer_id)"),
        ("udf-plan-spark35", "udf_after_cache", "text", "shout(CAST(amount + shipping AS string))"),
        ("udf-plan", "udf_union", "text", "one_of(shout(name), shout(status))"),
        ("constructs-plan", "case_on_udf", "fee", "CASE WHEN half(amount) > 20.0 THEN shipping ELSE discount END"),
        ("constructs-plan", "window_rank", "place", "rank() OVER (PARTITION BY status ORDER BY half(amount))"),
        ("constructs-plan", "higher_order", "tagged", "transform(words(name), w -> concat(w, country))"),
        ("constructs-plan", "today", "age", "date_diff(?, CAST(shout(ordered_at) AS date))"),
        ("constructs-plan", "today", "noisy", "half(amount) * rand()"),
        ("constructs-plan", "encrypted", "sealed", "base64(aes_encrypt(CAST(shout(email) AS binary), ?), true)"),
        ("traps-plan", "struct_result", "last", "split_name(name).last"),
    ],
)
def test_expressions_are_readable_and_hold_nothing_of_one_run(
    recording: str, output: str, column: str, expression: str
) -> None:
    assert {flow.expression for flow in flows_into(recording, output, column)} == {expression}


@pytest.mark.parametrize(
    ("recording", "output", "gap"),
    [
        ("udf-plan", "literal", Gap("source", Reason.LITERAL)),
        ("udf-plan", "count_star", Gap("orders", Reason.LITERAL)),
        ("udf-plan", "unpivot", Gap("kind", Reason.LITERAL)),
        ("tables-plan", "fees", Gap("state", Reason.LITERAL)),
        ("traps-plan", "twin_rdd", Gap("b", Reason.OPAQUE, (), "RDD")),
        ("traps-plan", "table_and_subquery", Gap("b", Reason.AMBIGUOUS)),
        (
            "traps-plan",
            "table_argument",
            Gap("total", Reason.OPAQUE, ((ORDERS, "amount"), (ORDERS, "shipping")), "totals"),
        ),
        ("constructs-plan", "opaque_join", Gap("key", Reason.OPAQUE, ((CUSTOMERS, "id"),), "first_column")),
        (
            "typed",
            "typed_map",
            Gap("loud_name", Reason.OPAQUE, ((CUSTOMERS, "country"), (CUSTOMERS, "name")), "MapElements"),
        ),
    ],
)
def test_a_gap_has_its_reason(recording: str, output: str, gap: Gap) -> None:
    assert recovery_of(recording, output).gaps == (gap,)


def test_equal_schemas_are_left_open_until_another_run_settles_them() -> None:
    run = run_writing("udf-plan", "udf_twin_join_only")
    earlier = run_writing("udf-plan", "pandas_udf")

    alone = run.recovered({})
    settled = run.recovered(clues_from(earlier.plan, earlier.inputs, earlier.reported))

    assert (alone.unsure, alone.gaps) == (True, (Gap("net", Reason.AMBIGUOUS),))
    assert clues_from(run.plan, run.inputs, run.reported) == {}
    assert (settled.unsure, settled.gaps) == (False, ())
    assert [(flow.source, flow.source_column) for flow in settled.flows if flow.column] == [
        (OLD_ORDERS, "discount"),
        (ORDERS, "amount"),
    ]


def test_twins_that_are_used_alike_need_no_names() -> None:
    recovery = run_writing("constructs-plan", "twin_union").recovered({})

    assert [flow.source for flow in recovery.flows if flow.column] == [OLD_ORDERS, ORDERS]


def test_the_aliases_of_a_database_query_are_not_columns_of_its_table() -> None:
    recovery = recovery_of("jdbc-plan", "by_query_lower")

    assert recovery.flows == ()
    assert recovery.gaps == (Gap("ID", Reason.AMBIGUOUS), Gap("TOTAL", Reason.AMBIGUOUS))


def test_creating_an_empty_table_leaves_no_gap() -> None:
    run = next(run for run in runs_of("tables-plan") if run.plan.root.name == "CreateTableCommand")

    assert run.recovered({}).gaps == ()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("UpdateCommand", {("value", "fee", "DIRECT"), ("id", "fee", "INDIRECT")}),
        ("DeleteCommand", {("value", None, "INDIRECT"), ("fee", None, "INDIRECT")}),
    ],
)
def test_delta_changes_are_traced_once_their_table_is_named(command: str, expected: set[tuple[str, str, str]]) -> None:
    run = next(run for run in runs_of("delta-plan") if run.plan.root.name == command)
    table = Table(Name("file", "/lake/warehouse/fixes"), columns=("id", "value", "fee"))

    flows = recover(run.plan, table, [], [], {}).flows

    assert run.output is None  # The listener names no dataset for these statements.
    assert {
        (flow.source_column, flow.column, flow.type) for flow in flows if flow.source_column != flow.column
    } == expected


def test_operators_read_as_the_query() -> None:
    run = run_writing("shop-scores", "campaign")

    root = operators(run.plan, run.inputs, {})

    assert outline(root) == [
        ("write", None, None),
        ("project", None, None),
        ("join", "INNER ON customer_id = customer_id", None),
        ("project", None, None),
        ("filter", "customer_id IS NOT NULL", None),
        ("read", None, Name("file", "/lake/scores/contacts")),
        ("filter", "risk IS NOT NULL AND risk > 0.01", None),
        ("aggregate", "GROUP BY customer_id", None),
        ("filter", "customer_id IS NOT NULL", None),
        ("read", None, Name("file", "/lake/scores/churn")),
    ]
    assert [(column.name, column.type, column.expression) for column in root.children[0].columns] == [
        ("customer_id", "long", None),
        ("email_domain", "string", None),
        ("revenue_at_risk", None, "round(revenue * risk, 2)"),
    ]
