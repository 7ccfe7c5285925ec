"""Functions as jobs have them, for regressions and much else. They are only read, and need no libraries."""

# They are written as people write jobs, whatever a linter says.
# ruff: noqa: B905, E501, E741, UP031, UP034

import itertools
import operator
import re
import statistics
from collections import OrderedDict, defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from labels import case
from pandas.api.types import is_numeric_dtype
from pyspark.ml.linalg import Vectors
from pyspark.sql import Row

MONEY = ["amount", "shipping", "discount"]


@case("mapInPandas", "id long: id; total double: amount shipping discount; text string: status ordered_at")
def by_dtype(batches):
    for pdf in batches:
        floats = [c for c, t in pdf.dtypes.items() if t.kind == "f"]
        texts = [c for c in pdf.columns if not is_numeric_dtype(pdf[c])]
        yield pd.DataFrame(
            {"id": pdf.id, "total": pdf[floats].sum(axis=1), "text": pdf[texts].astype(str).apply(" ".join, axis=1)}
        )


@case(
    "grouped",
    "id long: id; coef_s double: amount shipping discount; resid double: amount shipping discount; fee double: shipping",
)
def regression(pdf):
    x = np.column_stack([np.ones(len(pdf)), pdf[["shipping", "discount"]].values])
    y = pdf.amount.values
    beta = np.linalg.pinv(x.T @ x) @ x.T @ y
    return pd.DataFrame({"id": pdf.id, "coef_s": beta[1], "resid": y - x.dot(beta), "fee": x[:, 1]})


@case("grouped", "id long: id; p double: amount shipping status")
def column_transformer(pdf):
    from sklearn.compose import ColumnTransformer
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    prep = ColumnTransformer([("n", StandardScaler(), ["shipping"]), ("c", OneHotEncoder(), ["status"])])
    model = Pipeline([("prep", prep), ("lr", LinearRegression())]).fit(pdf[["shipping", "status"]], pdf.amount)
    return pdf[["id"]].assign(p=model.predict(pdf[["shipping", "status"]]))


@case("grouped", "feature string:; weight double: amount shipping discount; customer_id long: customer_id")
def importances(key, pdf):
    from sklearn.linear_model import LinearRegression

    features = ["shipping", "discount"]
    m = LinearRegression().fit(pdf[features], pdf["amount"])
    out = pd.Series(m.coef_, index=features, name="weight").rename_axis("feature").reset_index()
    out.insert(0, "customer_id", key[0])
    return out


@case(
    "grouped",
    "id long: id; amount_x_shipping double: amount shipping; amount_x_discount double: amount discount; amount_bin long: amount",
)
def interactions(pdf):
    for a, b in itertools.combinations(MONEY, 2):
        pdf[a + "_x_" + b] = pdf[a] * pdf[b]
    pdf["amount_bin"] = pd.qcut(pdf.amount.rank(method="first"), 2, labels=False)
    return pdf[["id"] + [c for c in pdf if c.startswith("amount_")]]


@case("grouped", "streak long: status; start string: ordered_at; spent double: amount")
def streaks(pdf):
    pdf = pdf.sort_values(["ordered_at", "id"])
    run = pdf.status.ne(pdf.status.shift()).cumsum().rename("streak")
    g = pdf.groupby(run)
    return pd.concat({"start": g.ordered_at.first(), "spent": g.amount.sum()}, axis=1).reset_index()


@case("grouped", "start double: shipping; end double: amount")
def intervals(pdf):
    merged = []
    for lo, hi in sorted(pdf[["shipping", "amount"]].itertuples(index=False, name=None)):
        if merged and lo <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], hi)
        else:
            merged.append([lo, hi])
    return pd.DataFrame(merged, columns=["start", "end"])


@case("grouped", "id long: id; balance double: amount discount; fees double: shipping", "status")
def ledger(pdf):
    state, out = ({"balance": 0.0, "fees": 0.0}, defaultdict(list))
    for r in pdf.to_dict(orient="records"):
        sign = {"paid": 1, "cancelled": -1}
        if r["status"] in sign:
            state["balance"] += r["amount"] - r["discount"]
        state["fees"] += r["shipping"]
        out["id"].append(r["id"])
        for k, v in state.items():
            out[k].append(v)
    return pd.DataFrame(out)


@case("grouped", "id long: id; amount double: amount; shipping double: shipping")
def drop_empty_columns(pdf):
    pdf = pdf.loc[:, ~pdf.columns.duplicated()]
    pdf.columns = pdf.columns.str.strip().str.lower()
    for c in pdf.columns[pdf.isna().any()]:
        pdf[c] = pdf[c].ffill()
    return pdf[["id", "amount", "shipping"]]


@case("grouped", "id long: id; amount double: amount; shipping double: shipping")
def conditional_columns(pdf):
    skewed = [c for c in ("amount", "shipping") if pdf[c].skew() > 1]
    for c in skewed:
        pdf[c] = np.log1p(pdf[c].abs())
    return pdf[["id", "amount", "shipping"]]


@case("grouped", "id long: id; amount double: amount; shipping double: shipping")
def robust_z(pdf):
    x = pdf[["amount", "shipping"]]
    med = np.median(x, axis=0)
    mad = np.median(np.abs(x - med), axis=0)
    z = 0.6745 * (x - med) / np.where(mad == 0, 1, mad)
    z["id"] = pdf["id"]
    return z


@case("grouped", "id long: id; a double: amount; s double: shipping")
def padded(pdf):
    x = np.pad(pdf[["amount", "shipping"]].values, ((2, 0), (0, 0)))
    w = np.array([x[i : i + 3].mean(axis=0) for i in range(len(pdf))])
    return pd.DataFrame({"id": pdf.id, "a": w[:, 0], "s": w[:, 1]})


@case("grouped", "id long: id; a double: amount; s double: shipping")
def windows(pdf):
    x = pdf[["amount", "shipping"]].values
    w = np.array([x[max(0, i - 2) : i + 1].mean(axis=0) for i in range(len(pdf))])
    return pd.DataFrame({"id": pdf.id, "a": w[:, 0], "s": w[:, 1]})


@case(
    "grouped",
    "customer_id long: customer_id; amount_mean double: amount; amount_max double: amount; shipping_mean double: shipping",
)
def flat_stats(pdf):
    d = pdf[["amount", "shipping"]].describe()
    row = {f"{c}_{s}": d.at[s, c] for c in d.columns for s in ("mean", "max")}
    return pd.DataFrame(row, index=[0]).assign(customer_id=pdf.customer_id.iloc[0]).drop(columns="shipping_max")


@case("grouped", "column string:; mean double: amount shipping; nulls long: amount shipping")
def profile_t(pdf):
    x = pdf[["amount", "shipping"]]
    return pd.DataFrame({"mean": x.mean(), "nulls": x.isna().sum()}).reset_index().rename(columns={"index": "column"})


@case("grouped", "id long: id; last_paid double: amount; fee double: shipping", "status ordered_at")
def asof(pdf):
    pdf["t"] = pd.to_datetime(pdf.ordered_at)
    pdf = pdf.sort_values("t")
    paid = pdf.loc[pdf.status == "paid", ["t", "amount"]].rename(columns={"amount": "last_paid"})
    return pd.merge_asof(pdf, paid, on="t", allow_exact_matches=False).rename(columns={"shipping": "fee"})[
        ["id", "last_paid", "fee"]
    ]


@case("grouped", "status string: status; amount double: amount; id long: id")
def group_loop(pdf):
    out = []
    for status, idx in pdf.groupby("status").groups.items():
        part = pdf.loc[idx]
        out.append((status, part.amount.sum(), part.id.max()))
    return pd.DataFrame(out, columns=["status", "amount", "id"])


@case("grouped", "status string: status; amount double: amount; fee double: shipping")
def from_index_dict(pdf):
    res = {}
    for s in pdf.status.unique():
        sub = pdf[pdf.status == s]
        res[s] = {"amount": sub.amount.sum(), "fee": sub.shipping.mean()}
    return pd.DataFrame.from_dict(res, orient="index").rename_axis("status").reset_index()


@case("grouped", "id long: id; a double: amount; s double: shipping")
def cell_writes(pdf):
    out = pd.DataFrame(columns=["id", "a", "s"])
    for i in range(len(pdf)):
        r = pdf.iloc[i]
        out.loc[len(out)] = [r["id"], r["amount"] * 2, r["shipping"]]
    return out


@case("grouped", "id long: id; lo double: amount shipping; note string: status")
def row_mutation(pdf):

    def fix(row):
        if row["amount"] < row["shipping"]:
            row["lo"] = row["amount"]
        else:
            row["lo"] = row["shipping"]
        row["note"] = "%s!" % row.status
        return row

    return pdf.apply(fix, axis=1)[["id", "lo", "note"]]


@case("grouped", "id long: id; a double: amount; s double: shipping")
def tuple_series(pdf):
    both = pd.Series(list(zip(pdf.amount, pdf.shipping)), index=pdf.index)
    pdf["a"] = both.str[0]
    pdf["s"] = both.apply(lambda t: t[1])
    return pdf[["id", "a", "s"]]


@case("grouped", "id long: id; filled double: amount shipping; peak boolean: discount; day long: ordered_at")
def signals(pdf):
    from scipy import signal

    ok = pdf.amount.notna().values
    filled = np.interp(pdf.shipping, pdf.shipping[ok], pdf.amount[ok])
    peaks, _ = signal.find_peaks(pdf.discount)
    return pd.DataFrame(
        {
            "id": pdf.id,
            "filled": filled,
            "peak": np.isin(np.arange(len(pdf)), peaks),
            "day": pd.DatetimeIndex(pdf.ordered_at).dayofweek,
        }
    )


@case("grouped", "status string: status; total double: amount")
def add_at(pdf):
    names, inverse = np.unique(pdf.status.values, return_inverse=True)
    total = np.zeros(len(names))
    np.add.at(total, inverse, pdf.amount.values)
    return pd.DataFrame({"status": names, "total": total})


@case("grouped", "id long: id; amount double: amount", "shipping")
def weighted_sample(pdf):
    rng = np.random.default_rng(0)
    p = pdf.shipping.abs() + 1
    idx = rng.choice(len(pdf), 2, p=p / p.sum())
    return pdf.iloc[idx][["id", "amount"]]


class Step:
    def __init__(self, source, target):
        self.source, self.target = (source, target)


class Log(Step):
    def __call__(self, df):
        return df.assign(**{self.target: np.log1p(df[self.source].abs())})


class Ratio(Step):
    def __call__(self, df):
        a, b = self.source
        df[self.target] = np.divide(df[a], df[b], out=np.zeros(len(df)), where=df["discount"].values != 0)
        return df


STEPS = [Log("amount", "la"), Ratio(("la", "shipping"), "ratio")]


@case("mapInPandas", "id long: id; la double: amount; ratio double: amount shipping", "discount")
def steps(batches):
    for df in batches:
        for step in STEPS:
            df = step(df)
        yield df[["id", "la", "ratio"]]


@case("mapInPandas", "id long: id; year string: ordered_at; month string: ordered_at; paid long: status")
def expanded(batches):
    for df in batches:
        df[["year", "month", "rest"]] = df.ordered_at.str.split("-", n=2, expand=True)
        hot = pd.get_dummies(df.status).reindex(columns=["paid"], fill_value=0).astype(int)
        yield df.join(hot)[["id", "year", "month", "paid"]]


@case("mapInPandas", "id long: id; status_paid long: status; amount double: amount")
def dummies_concat(batches):
    for df in batches:
        df = pd.concat([df.drop("status", axis=1), pd.get_dummies(df["status"], prefix="status")], axis=1)
        for c in ["status_paid", "status_new"]:
            if c not in df.columns:
                df[c] = 0
        yield df[["id", "status_paid", "amount"]]


@case("mapInArrow", "id long: id; band string:; fee double: shipping; day string: ordered_at")
def arrow_case(batches):
    for b in batches:
        cols = {n: b.column(i) for i, n in enumerate(b.schema.names)}
        band = pc.case_when(pc.make_struct(pc.greater(cols["amount"], 50)), "high", "low")
        fee = pc.replace_with_mask(cols["shipping"], pc.equal(cols["status"], "paid"), pa.scalar(0.0))
        yield pa.RecordBatch.from_pydict(
            {"id": cols["id"], "band": band, "fee": fee, "day": pc.utf8_slice_codeunits(cols["ordered_at"], 0, 10)}
        )


@case("mapInArrow", "id long: id; amount double: amount; status string: status")
def arrow_fields(batches):
    for b in batches:
        keep = [f.name for f in b.schema if f.name in {"id", "amount", "status"}]
        t = pa.Table.from_batches([b]).select(keep)
        for i in range(t.num_columns):
            if pa.types.is_string(t.schema.field(i).type):
                t = t.set_column(i, t.field(i), pc.utf8_trim_whitespace(t.column(i)))
        yield from t.sort_by([("amount", "descending")]).to_batches()


@case("cogrouped", "id long: id; email string: c.email; country string: c.country; amount double: amount")
def broadcast_row(l, r):
    info = r[["email", "country"]].head(1).squeeze() if not r.empty else pd.Series({"email": None, "country": None})
    return l[["id", "amount"]].assign(**info)


@case("cogrouped", "id long: id c.id; label string: status c.name; side string:")
def unioned(l, r):
    a = l[["id", "status"]].set_axis(["id", "label"], axis=1)
    b = r[["id", "name"]].rename(columns={"name": "label"})
    return pd.concat([a, b], keys=["order", "person"], names=["side"]).reset_index(level=0)


class Stats(NamedTuple):
    n: int
    total: float
    fee: float

    def __add__(self, other):
        return Stats(self.n + other.n, self.total + other.total, self.fee + other.fee)


@case("rdd", "status string: status; mean double: amount; fee double: shipping")
def monoid(o, c):
    return (
        o.map(lambda r: (r.status, Stats(1, r.amount, r.shipping)))
        .reduceByKey(lambda a, b: a + b)
        .map(lambda kv: (kv[0], kv[1].total / kv[1].n, kv[1].fee))
    )


class Acc:
    def __init__(self, a, s):
        self.a, self.s = (a, s)

    def __add__(self, o):
        return Acc(self.a + o.a, max(self.s, o.s))


@case("rdd", "status string: status; a double: amount; s double: shipping")
def monoid_class(o, c):
    return (
        o.map(lambda r: (r.status, Acc(r.amount, r.shipping)))
        .reduceByKey(operator.add)
        .map(lambda kv: (kv[0], kv[1].a, kv[1].s))
    )


@case("rdd", "id long: id; a double: amount; norm double: amount shipping")
def vectors(o, c):
    return o.map(lambda r: (r.id, Vectors.dense([r.amount, r.shipping]))).map(
        lambda p: (p[0], float(p[1][0]), float(p[1].norm(2)))
    )


@case("rdd", "customer long: customer_id; median double: amount; fee double: shipping; n long:")
def unzip(o, c):

    def f(vals):
        amounts, fees = map(list, zip(*vals))
        return {"median": statistics.median(amounts), "fee": sum(fees), "n": len(fees)}

    return (
        o.map(lambda r: (r.customer_id, (r.amount, r.shipping)))
        .groupByKey()
        .mapValues(f)
        .map(lambda kv: Row(customer=kv[0], **kv[1]))
    )


@case("rdd", "customer long: customer_id; a double: amount; s double: shipping")
def index_sums(o, c):
    return (
        o.map(lambda r: (r[1], list(r[2:4])))
        .reduceByKey(lambda x, y: [x[i] + y[i] for i in range(len(x))])
        .map(lambda kv: tuple([kv[0]] + kv[1]))
    )


@case("rdd", "word string: c.name; country string: c.country; n long:")
def words(o, c):
    return (
        c.flatMap(lambda r: [((w.lower(), r.country), 1) for w in re.findall("\\w+", r.name or "") if len(w) > 1])
        .reduceByKey(operator.add)
        .sortBy(lambda kv: -kv[1])
        .map(lambda kv: Row(word=kv[0][0], country=kv[0][1], n=kv[1]))
    )


@case("rdd", "id long: id; name string: c.name; amount double: amount", "customer_id c.id")
def tagged_union(o, c):
    both = o.map(lambda r: (r.customer_id, ("o", r.id, r.amount))).union(c.map(lambda r: (r.id, ("c", r.name, None))))

    def pair(kv):
        names = [v[1] for v in kv[1] if v[0] == "c"]
        return [(v[1], n, v[2]) for v in kv[1] if v[0] == "o" for n in names]

    return both.groupByKey().flatMap(pair)


@case("rdd", "id long: id; amount double: amount")
def good_and_bad(o, c):

    def check(r):
        if r.amount is None or r.amount < 0:
            return ("bad", (r.id, r.status))
        return ("ok", (r.id, r.amount))

    return o.map(check).filter(lambda t: t[0] == "ok").map(lambda t: t[1])


@case("rdd", "id long: id; amount double: amount; discount double: discount")
def melt_and_pivot(o, c):
    long = o.flatMap(lambda r: [(r.id, (k, r[k])) for k in ("amount", "discount")])
    return long.groupByKey().mapValues(dict).map(lambda kv: (kv[0], kv[1]["amount"], kv[1].get("discount")))


@case("rdd", "id long: id; status string: status; net double: amount discount")
def dataclass_rows(o, c):

    def f(r):
        d = OrderedDict(((k, getattr(r, k)) for k in ("id", "status")))
        d.update(net=round(r.amount * (1 - (r.discount or 0)), 2))
        return tuple(d.values())

    return o.map(f).distinct()
