"""Functions as jobs have them, for clusters and much else. They are only read, and need no libraries."""

# They are written as people write jobs, whatever a linter says.
# ruff: noqa: B905, C408, E501, RUF005, RUF007

import bisect
import functools
import operator
import pickle
import re
import statistics
from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from labels import case
from pyspark.sql import Row

MONEY = ["amount", "shipping", "discount"]


@case("grouped", "customer_id long: customer_id; mae double: amount shipping discount; mean_y double: amount; n long:")
def holdout(pdf):
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import mean_absolute_error
    from sklearn.model_selection import train_test_split

    x_train, x_test, y_train, y_test = train_test_split(
        pdf[["shipping", "discount"]], pdf["amount"], test_size=0.3, random_state=0
    )
    model = LinearRegression().fit(x_train, y_train)
    return pd.DataFrame(
        {
            "customer_id": [pdf.customer_id.iloc[0]],
            "mae": [mean_absolute_error(y_test, model.predict(x_test))],
            "mean_y": [y_train.mean()],
            "n": [len(x_train)],
        }
    )


@case(
    "grouped",
    "id long: id; cluster long: amount shipping; distance double: amount shipping; pc1 double: amount shipping discount",
)
def clusters(pdf):
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import StandardScaler

    x = StandardScaler().fit_transform(pdf[["amount", "shipping"]])
    km = KMeans(2, n_init=1, random_state=0).fit(x)
    pdf["cluster"] = km.labels_
    pdf["distance"] = np.linalg.norm(x - km.cluster_centers_[km.labels_], axis=1)
    pdf["pc1"] = PCA(1).fit_transform(pdf[MONEY])[:, 0]
    return pdf[["id", "cluster", "distance", "pc1"]]


@case("grouped", "amount double: amount; shipping double: shipping; code long: status; day long: ordered_at")
def prepared(pdf):
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import LabelEncoder, MinMaxScaler

    steps = make_pipeline(SimpleImputer(), MinMaxScaler())
    out = pd.DataFrame(steps.fit_transform(pdf[["amount", "shipping"]]), columns=["amount", "shipping"])
    encoder = LabelEncoder()
    out["code"] = encoder.fit_transform(pdf.status)
    out["day"] = encoder.fit_transform(pdf.ordered_at)
    return out


@case("grouped", "a double: amount shipping; b double: discount shipping")
def one_model_twice(pdf):
    from sklearn.linear_model import LinearRegression

    model, out = (LinearRegression(), {})
    for name, target in (("a", "amount"), ("b", "discount")):
        model.fit(pdf[["shipping"]], pdf[target])
        out[name] = model.predict(pdf[["shipping"]])
    return pd.DataFrame(out)


@case("mapInPandas", "id long: id; p double: amount shipping; odd boolean: amount shipping discount")
def pickled(batches):
    from sklearn.ensemble import IsolationForest
    from sklearn.linear_model import LogisticRegression

    model = pickle.loads(pickle.dumps(LogisticRegression().fit([[0, 1], [5, 2]], [0, 1])))
    for pdf in batches:
        x = pdf.drop(columns=["id", "customer_id", "status", "ordered_at"])
        yield pd.DataFrame(
            {
                "id": pdf.id,
                "p": model.predict_proba(x.values[:, :2])[:, -1],
                "odd": IsolationForest(n_estimators=2, random_state=0).fit_predict(x) == -1,
            }
        )


@case("grouped", "skew_a double: amount; skew_s double: shipping; r double: amount discount; rank_s double: shipping")
def shapes(pdf):
    from scipy import stats

    skews = stats.skew(pdf[["amount", "shipping"]].values)
    r, _ = stats.pearsonr(pdf.amount, pdf.discount)
    ranks = stats.rankdata(pdf[MONEY].values, axis=0)
    return pd.DataFrame({"skew_a": skews[0], "skew_s": skews[1], "r": r, "rank_s": ranks[:, 1]})


@case("grouped", "a_lo double: amount; s_lo double: shipping; a_hi double: amount; s_hi double: shipping")
def bounds(pdf):
    lo, hi = np.percentile(pdf[["amount", "shipping"]], [5, 95], axis=0)
    return pd.DataFrame([[*lo, *hi]], columns=["a_lo", "s_lo", "a_hi", "s_hi"])


@case("grouped", "name string:; amount double: amount; shipping double: shipping")
def stats_table(pdf):
    table = pdf[["amount", "shipping"]].agg(["min", "max", "mean"])
    return table.rename_axis("name").reset_index()


@case("grouped", "a double: amount; s double: shipping; d double: discount")
def loop_matrix(pdf):
    x = pdf[MONEY].to_numpy()
    out = np.empty_like(x)
    for j in range(x.shape[1]):
        out[:, j] = np.convolve(x[:, j], np.ones(2) / 2, mode="full")[: len(x)]
    return pd.DataFrame(out, columns=["a", "s", "d"])


@case("grouped", "a double: amount; s double: shipping")
def row_recurrence(pdf):
    x = pdf[["amount", "shipping"]].values
    out, state = (np.zeros(x.shape), x[0])
    for i, row in enumerate(x):
        state = 0.5 * state + 0.5 * row
        out[i] = state
    return pd.DataFrame({"a": out[:, 0], "s": out[:, 1]})


@case("grouped", "id long: id; prev_status string: status; prev_amount double: amount; moving double: shipping")
def with_previous(pdf):
    window, previous, rows = (deque(maxlen=3), None, [])
    for _, row in pdf.sort_values("ordered_at").iterrows():
        window.append((row["ordered_at"], row["shipping"]))
        while window[0][0] < row["ordered_at"][:7]:
            window.popleft()
        rows.append(
            [
                row["id"],
                previous["status"] if previous is not None else None,
                previous["amount"] if previous is not None else None,
                statistics.mean((v for _, v in window)),
            ]
        )
        previous = row
    return pd.DataFrame(rows, columns=["id", "prev_status", "prev_amount", "moving"])


@dataclass
class Visit:
    start: str
    ids: list = field(default_factory=list)
    total: float = 0.0

    def add(self, row):
        self.ids.append(row.id)
        self.total += row.amount

    def record(self):
        return {"start": self.start, "last_id": self.ids[-1], "total": self.total}


@case("grouped", "start string: ordered_at; last_id long: id; total double: amount", "status")
def visit_objects(pdf):
    visits = []
    for row in pdf.itertuples(index=False):
        if not visits or row.status == "new":
            visits.append(Visit(row.ordered_at))
        visits[-1].add(row)
    return pd.DataFrame([v.record() for v in visits])


@case("grouped", "id long: id; amount double: amount; shipping double: shipping", "status")
def group_filled(pdf):
    cols = ["amount", "shipping"]
    pdf[cols] = pdf.groupby("status")[cols].transform(lambda g: g.fillna(g.mean()))
    pdf[cols] = pdf[cols].apply(pd.to_numeric, errors="coerce").where(lambda d: d >= 0, 0)
    return pdf.filter(items=["id"] + cols)


@case("grouped", "id long: id; amount_paid double: amount; shipping_paid double: shipping", "status")
def multi_pivot(pdf):
    wide = pdf.groupby(["id", "status"])[["amount", "shipping"]].sum().unstack(fill_value=0)
    wide.columns = [f"{a}_{b}" for a, b in wide.columns]
    return wide.reset_index().reindex(columns=["id", "amount_paid", "shipping_paid"])


@case("grouped", "id long: id; other long: id; delta double: amount", "status")
def self_pairs(pdf):
    pairs = pdf.merge(pdf, on="status", suffixes=("_l", "_r")).query("id_l < id_r")
    return pd.DataFrame({"id": pairs.id_l, "other": pairs.id_r, "delta": (pairs.amount_l - pairs.amount_r).abs()})


@case("grouped", "id long: id; nearest long: id", "amount shipping")
def neighbour(pdf):
    x = pdf[["amount", "shipping"]].values
    d = ((x[:, None, :] - x[None, :, :]) ** 2).sum(-1)
    np.fill_diagonal(d, np.inf)
    return pd.DataFrame({"id": pdf.id.values, "nearest": pdf.id.values[d.argmin(1)]})


@case("grouped", "status string: status; total double: amount; n long:")
def bincounted(pdf):
    codes, names = pd.factorize(pdf.status)
    return pd.DataFrame(
        {
            "status": names,
            "total": np.bincount(codes, weights=pdf.amount),
            "n": pdf.groupby("status", sort=False).size().values,
        }
    )


@case("grouped", "id long: id; amount double: amount; shipping double: shipping", "discount")
def np_sorted_rows(pdf):
    m = pdf[["id", "amount", "shipping"]].to_numpy()
    m = m[np.lexsort((pdf.id, pdf.discount))][::-1]
    ids, amount, shipping = m.T
    return pd.DataFrame(dict(id=ids, amount=amount, shipping=shipping))


@case("grouped", "id long: id; part long:; amount double: amount; status string: status")
def instalments(pdf):
    out = pdf.loc[pdf.index.repeat(3)].copy()
    out["part"] = out.groupby(level=0).cumcount() + 1
    out["amount"] /= 3
    return out[["id", "part", "amount", "status"]]


@case("grouped", "id long: id; tag string: status; fee double: shipping")
def nested_cells(pdf):
    pdf["info"] = pdf.apply(lambda r: {"tag": r.status, "fee": r.shipping}, axis=1)
    flat = pd.json_normalize(pdf["info"].tolist())
    return pd.concat([pdf[["id"]].reset_index(drop=True), flat], axis=1)


@case("grouped", "status string: status; ids string: id; amounts double: amount")
def lists(pdf):
    g = pdf.groupby("status").agg(list)
    return pd.DataFrame(
        {"status": g.index, "ids": g["id"].map(lambda v: ",".join(map(str, v))), "amounts": g["amount"].map(max)}
    )


@case("grouped", "id long: id; x double: amount; y double: shipping")
def features_dict(pdf):
    config = {
        "x": {"source": "amount", "ops": [np.abs, np.sqrt]},
        "y": {"source": "shipping", "ops": [lambda s: s.rank(pct=True)]},
    }
    made = {
        name: functools.reduce(lambda s, f: f(s), spec["ops"], pdf[spec["source"]]) for name, spec in config.items()
    }
    return pdf[["id"]].join(pd.DataFrame(made))


@case("grouped", "id long: id; amount double: amount; shipping double: shipping; largest string:")
def capped(pdf):
    x = pdf[["amount", "shipping"]].to_numpy(copy=True)
    x[np.isnan(x)] = 0
    x[x > 100] = 100
    pdf[["amount", "shipping"]] = x
    pdf["largest"] = "n/a"
    return pdf[["id", "amount", "shipping", "largest"]]


@case("grouped", "id long: id; a double: amount; s double: shipping")
def nan_means(pdf):
    x = pdf[["amount", "shipping"]].to_numpy(copy=True)
    means = np.nanmean(x, axis=0)
    where = np.where(np.isnan(x))
    x[where] = np.take(means, where[1])
    return pd.DataFrame({"id": pdf.id, "a": x[:, 0], "s": x[:, 1]})


@case("grouped", "day string: ordered_at; amount double: amount; status string: status")
def calendar(pdf):
    s = (
        pdf.assign(day=pd.to_datetime(pdf.ordered_at, errors="coerce"))
        .drop_duplicates("day")
        .set_index("day")
        .sort_index()
    )
    full = s.reindex(pd.date_range(s.index.min(), s.index.max(), name="day"))
    full["amount"] = full.amount.interpolate()
    full["status"] = full.status.ffill()
    return full.reset_index().astype({"day": str})[["day", "amount", "status"]]


@case("mapInPandas", "id long: id; running double: amount; seen long:")
def carried(batches):
    carry, seen = ({}, 0)
    for pdf in batches:
        pdf["running"] = pdf.groupby("customer_id").amount.cumsum() + pdf.customer_id.map(carry).fillna(0)
        carry.update(pdf.groupby("customer_id").running.last().to_dict())
        seen += len(pdf)
        yield pdf[["id", "running"]].assign(seen=seen)


@case("mapInArrow", "id long: id; amount double: amount; shipping double: shipping")
def arrow_nulls(batches):
    for b in batches:
        arrays = [pc.fill_null(c, 0) if pa.types.is_floating(c.type) else c for c in b.columns]
        yield pa.RecordBatch.from_arrays(arrays, names=b.schema.names).select(["id", "amount", "shipping"])


@case("mapInArrow", "id long: id; fee double: shipping; top double: amount", "amount discount")
def arrow_struct(batches):
    for b in batches:
        packed = pa.StructArray.from_arrays([b["id"], b["shipping"]], names=["id", "fee"])
        packed = packed.take(pc.sort_indices(b, sort_keys=[("discount", "descending")]))
        top = pc.min_max(b["amount"])["max"].as_py()
        yield pa.record_batch(
            [packed.field("id"), packed.field("fee"), pa.array([top] * b.num_rows)], names=["id", "fee", "top"]
        )


@case("mapInArrow", "id long: id; rate double: ; amount double: amount", "status")
def arrow_join(batches):
    rates = pa.table({"status": ["paid"], "rate": [0.2]})
    for b in batches:
        yield from pa.table(b).join(rates, "status").select(["id", "rate", "amount"]).to_batches()


@case("cogrouped", "id long: id; name string: c.name; missing boolean:; tags long: c.tags")
def reconcile(left, right):
    m = pd.merge(left, right.rename(columns={"id": "customer_id"}), how="left", on="customer_id", indicator=True)
    return pd.DataFrame(
        {
            "id": m.id,
            "name": m.name.str.title(),
            "missing": m["_merge"] == "left_only",
            "tags": m.tags.map(len, na_action="ignore"),
        }
    )


@case("cogrouped", "tag string: c.tags; amount double: amount; shipping double: shipping")
def per_tag(left, right):
    totals = left[["amount", "shipping"]].sum()
    return pd.DataFrame(
        [{"tag": tag, **totals} for tags in right.tags for tag in tags], columns=["tag", "amount", "shipping"]
    )


@case("rdd", "customer long: customer_id; amount double: amount; shipping double: shipping")
def dict_merge(orders, customers):

    def merge(a, b):
        return {k: a.get(k, 0) + b.get(k, 0) for k in set(a) | set(b)}

    return (
        orders.map(lambda r: (r.customer_id, {"amount": r.amount, "shipping": r.shipping}))
        .reduceByKey(merge)
        .map(lambda kv: dict(customer=kv[0], **kv[1]))
    )


@case("rdd", "customer long: customer_id; amount double: amount; shipping double: shipping")
def counters(orders, customers):
    return (
        orders.map(lambda r: (r.customer_id, Counter(amount=r.amount, shipping=r.shipping)))
        .reduceByKey(operator.add)
        .map(lambda kv: (kv[0], kv[1]["amount"], kv[1]["shipping"]))
    )


@case("rdd", "customer long: customer_id; amount double: amount; shipping double: shipping")
def np_rows(orders, customers):
    g = (
        orders.map(lambda r: (r.customer_id, [r.amount, r.shipping]))
        .groupByKey()
        .mapValues(lambda v: np.mean(list(v), axis=0))
    )
    return g.map(lambda kv: (kv[0], float(kv[1][0]), float(kv[1][1])))


@case("rdd", "customer long: customer_id; a double: amount; s double: shipping")
def np_added(orders, customers):
    return (
        orders.map(lambda r: (r.customer_id, (r.amount, r.shipping)))
        .aggregateByKey(np.zeros(2), np.add, np.add)
        .map(lambda kv: (kv[0], *map(float, kv[1])))
    )


@case("rdd", "id long: id; metric string:; value double: amount shipping discount")
def unpivot(orders, customers):
    return orders.flatMap(
        lambda r: [Row(id=r.id, metric=k, value=v) for k, v in r.asDict().items() if isinstance(v, float)]
    )


@case("rdd", "customer long: customer_id; source string: status; target string: status; n long:", "ordered_at")
def transitions(orders, customers):

    def moves(kv):
        path = [s for _, s in sorted(kv[1])]
        return [((kv[0], a, b), 1) for a, b in zip(path, path[1:])]

    return (
        orders.map(lambda r: (r.customer_id, (r.ordered_at, r.status)))
        .groupByKey()
        .flatMap(moves)
        .reduceByKey(operator.add)
        .map(lambda t: (*t[0], t[1]))
    )


@case("rdd", "id long: id; amount double: amount; status string: status")
def pandas_inside(orders, customers):

    def run(rows):
        pdf = pd.DataFrame([r.asDict() for r in rows])
        pdf["amount"] = pdf.amount.round()
        for t in pdf[["id", "amount", "status"]].values.tolist():
            yield tuple(t)

    return orders.mapPartitions(run)


@case("rdd", "id long: c.id; user string: c.email; host string: c.email; label string: c.name c.country")
def parsed(orders, customers):

    def f(c):
        m = re.match("(?P<user>[^@]+)@(?P<host>.+)", c.email or "")
        return Row(
            id=c.id,
            **m.groupdict() if m else {"user": None, "host": None},
            label=" / ".join(filter(None, [c.name, c.country])),
        )

    return customers.map(f)


@case("rdd", "customer long: customer_id; first_id long: id; big double: amount")
def list_acc(orders, customers):

    def add(acc, r):
        acc["ids"].append(r.id)
        acc["big"] = max(acc["big"], r.amount)
        return acc

    def merge(a, b):
        for k, v in b.items():
            a[k] = a[k] + v if isinstance(v, list) else max(a[k], v)
        return a

    return (
        orders.keyBy(operator.attrgetter("customer_id"))
        .aggregateByKey({"ids": [], "big": 0.0}, add, merge)
        .map(lambda kv: (kv[0], min(kv[1]["ids"]), kv[1]["big"]))
    )


@case("rdd", "id long: id; amount double: amount; status string: status")
def latest(orders, customers):

    def clean(r):
        values = [None if v in ("", "null") else v for v in r]
        return Row(*r.__fields__)(*values)

    return (
        orders.map(clean)
        .keyBy(lambda r: r.id)
        .reduceByKey(lambda a, b: max(a, b, key=lambda r: r.ordered_at))
        .map(lambda kv: operator.itemgetter("id", "amount", "status")(kv[1]))
    )


@case("rdd", "id long: id; share double: amount; band string: shipping")
def banded(orders, customers):
    totals = orders.map(lambda r: (r.status, r.amount)).reduceByKey(operator.add)
    return (
        orders.keyBy(lambda r: r.status)
        .leftOuterJoin(totals)
        .values()
        .map(lambda v: (v[0].id, v[0].amount / (v[1] or 1), "SML"[bisect.bisect([3, 9], v[0].shipping)]))
    )
