"""What `upriver_spark` makes of a function. These need PySpark and pandas, but start no Spark."""

import codecs
import os
import time

import pytest

pytestmark = pytest.mark.slow
pytest.importorskip("pyspark")

import pandas as pd  # noqa: E402

import upriver_spark  # noqa: E402
from tests.support.whole_row import JOBS, ORDERS, application_of, cases_of, lineage_of, score  # noqa: E402
from upriver_spark import failures, probing  # noqa: E402

ANYTHING = {(name, "MAYBE") for name in ORDERS.names}


@pytest.fixture
def warnings(monkeypatch):
    causes = []
    monkeypatch.setattr(failures.log, "log", lambda level, text, cause: causes.append(cause))
    return causes


def lineage(function, *outputs, method="grouped", probe=False):
    return lineage_of(application_of(method, function, list(outputs)), probe)


def hidden_name():
    return codecs.decode("fuvccvat", "rot13")


@pytest.mark.parametrize(
    ("module", "unread"),
    [("development", {"no_source"}), ("idioms", {"correlated", "transposed", "flipped", "rdd_csv_trip"})],
)
def test_reading_finds_the_true_edges_or_leaves_a_gap(module, unread):
    result = score(cases_of(module))

    assert {function for function, _, _ in result.true - result.found} == unread
    assert result.found - result.true == set()
    assert result.lost == set()


@pytest.mark.parametrize("module", [path.stem for path in sorted(JOBS.glob("jobs_*.py"))])
def test_functions_of_real_jobs_get_no_false_edge_and_lose_none(module):
    result = score(cases_of(module))

    assert len(result.found) >= 0.85 * len(result.true)
    assert result.found - result.true == set()
    assert result.lost == set()


def test_values_are_told_from_what_chooses_them():
    def paid(frame):
        frame = frame[frame.status == "paid"].sort_values("ordered_at")
        fee = frame.shipping.where(frame.discount > 0, 0)
        return pd.DataFrame({"id": frame.id, "fee": fee, "total": frame.amount.sum()})

    assert lineage(paid, "id", "fee", "total") == {
        None: {("status", "FILTER"), ("ordered_at", "SORT")},
        "id": {("id", "IDENTITY")},
        "fee": {("shipping", "TRANSFORMATION"), ("discount", "CONDITIONAL")},
        "total": {("amount", "AGGREGATION")},
    }


@pytest.mark.parametrize(
    "function",
    [
        lambda frame: pd.DataFrame({"x": frame[hidden_name()]}),
        lambda frame: eval("frame"),
        lambda frame: pd.wide_to_long(frame, "x", "id", "n"),
        lambda frame: frame.swapaxes(0, 1),
        lambda frame: pd.DataFrame({"x": pd.read_pickle("model").predict(frame)}),
    ],
)
def test_what_cannot_be_bounded_may_come_from_any_column(function):
    assert lineage(function, "x")["x"] == ANYTHING


def test_an_unknown_call_is_made_of_all_that_went_in():
    def scored(frame):
        import some_model

        return pd.DataFrame({"x": some_model.load().predict(frame[["amount", "discount"]])})

    assert lineage(scored, "x")["x"] == {("amount", "TRANSFORMATION"), ("discount", "TRANSFORMATION")}


def test_a_scaler_keeps_columns_apart():
    def scaled(frame):
        from sklearn.preprocessing import StandardScaler

        frame[["x", "y"]] = StandardScaler().fit_transform(frame[["amount", "discount"]])
        return frame

    assert lineage(scaled, "x", "y") == {
        None: set(),
        "x": {("amount", "TRANSFORMATION")},
        "y": {("discount", "TRANSFORMATION")},
    }


def test_reading_runs_none_of_the_code(tmp_path):
    ran = []

    class Settings:
        @property
        def column(self):
            ran.append("property")
            return "amount"

        def __getattr__(self, name):
            ran.append(name)

    settings = Settings()

    def noisy(frame):
        ran.append("function")
        (tmp_path / "file").write_text(settings.other)
        return pd.DataFrame({"x": frame[settings.column]})

    assert lineage(noisy, "x")["x"] == {("amount", "IDENTITY")}
    assert (ran, list(tmp_path.iterdir())) == ([], [])


def test_a_declaration_wins_and_leaves_the_rest_to_reading():
    @upriver_spark.columns(X=["Discount"], y=[])
    def stated(left, right):
        return pd.DataFrame({"x": left.amount, "y": left.amount, "z": right.country})

    @upriver_spark.columns(x="right.id")
    def sided(left, right):
        raise NotImplementedError

    assert lineage(stated, "x", "y", "z", method="cogrouped") == {
        None: set(),
        "x": {("discount", "TRANSFORMATION")},
        "y": set(),
        "z": {("c.country", "IDENTITY")},
    }
    assert lineage(sided, "x", method="cogrouped")["x"] == {("c.id", "TRANSFORMATION")}


def test_a_misspelt_declaration_is_a_gap_and_a_warning(warnings):
    assert lineage(upriver_spark.columns(x=["amuont"])(lambda frame: frame), "x")["x"] == ANYTHING
    assert warnings == ["<lambda> declares the input 'amuont', which its DataFrame does not have"]


def test_a_probe_adds_what_it_proves_and_clears_nothing(tmp_path):
    def picked(frame):
        (tmp_path / str(os.getpid())).touch()
        return pd.DataFrame({"x": frame[hidden_name()] * 2, "now": time.time()})

    found = lineage(picked, "x", "now", probe=True)

    assert found["x"] == ANYTHING - {("shipping", "MAYBE")} | {("shipping", "TRANSFORMATION")}
    assert found["now"] == set()
    assert lineage(picked, "x", "now", probe=True) == found
    (child,) = tmp_path.iterdir()
    assert child.name != str(os.getpid())


@pytest.mark.parametrize(
    ("function", "cause"),
    [(lambda frame: time.sleep(60), "was stopped after 5 seconds"), (lambda frame: os._exit(3), "could not be probed")],
)
def test_a_probe_that_hangs_or_dies_leaves_the_gap(monkeypatch, warnings, function, cause):
    monkeypatch.setattr(probing, "SECONDS", 5 if "stopped" in cause else 60)

    assert lineage(function, "x", probe=True)["x"] == ANYTHING
    assert [cause in each for each in warnings] == [True]
