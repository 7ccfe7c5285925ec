"""Functions as jobs have them, for features and much else. They are only read, and need no libraries."""

# They are written as people write jobs, whatever a linter says.
# ruff: noqa: B905, E501, E741, RUF005, UP028, UP034

import functools
import hashlib
import pickle
import re
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from labels import case
from pyspark.sql import Row


@functools.lru_cache(maxsize=1)
def load_model():
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression().fit([[0, 1, 2], [5, 2, 0]], [0, 1])


def featurize(df):
    f = pd.DataFrame(index=df.index)
    f["ratio"] = df.discount / df.amount.replace(0, np.nan)
    f["hour"] = pd.to_datetime(df.ordered_at).dt.hour
    f["paid"] = (df.status == "paid").astype(int)
    return f.fillna(0)


@case(
    "mapInPandas",
    "id long: id; ratio double: amount discount; no double: amount discount ordered_at status; yes double: amount discount ordered_at status",
)
def featurized(it):
    model = load_model()
    for pdf in it:
        f = featurize(pdf)
        p = pd.DataFrame(model.predict_proba(f.values), columns=["no", "yes"], index=pdf.index)
        yield pd.concat([pdf.id, f.ratio, p], axis="columns")


@case("grouped", "cluster long: amount shipping; amount double: amount; shipping double: shipping; size long:")
def centroids(pdf):
    from sklearn.cluster import DBSCAN

    pdf["cluster"] = DBSCAN(eps=30, min_samples=1).fit(pdf[["amount", "shipping"]]).labels_
    g = pdf[pdf.cluster >= 0].groupby("cluster")
    return g[["amount", "shipping"]].mean().join(g.size().rename("size")).reset_index()


@case(
    "grouped",
    "id long: id; amount_hat double: amount shipping; discount_hat double: discount shipping; err double: amount shipping",
)
def per_target(pdf):
    from sklearn.linear_model import Ridge

    models = {t: Ridge().fit(pdf[["shipping"]], pdf[t]) for t in ["amount", "discount"]}
    for t, m in models.items():
        pdf[t + "_hat"] = m.predict(pdf[["shipping"]])
    pdf["err"] = (pdf.amount - pdf.amount_hat) ** 2
    return pdf[["id", "amount_hat", "discount_hat", "err"]]


@case(
    "grouped",
    "customer_id long: customer_id; model binary: amount shipping status; accuracy double: amount shipping status",
)
def stored_model(pdf):
    from sklearn.tree import DecisionTreeClassifier

    x, y = (pdf[["amount", "shipping"]], pdf.status.eq("paid"))
    m = DecisionTreeClassifier(max_depth=2).fit(x, y)
    return pd.DataFrame(
        {"customer_id": pdf.customer_id.unique(), "model": [pickle.dumps(m)], "accuracy": [m.score(x, y)]}
    )


@case("grouped", "id long: id; upper double: amount; lower double: amount; signal long:; rsi double: shipping")
def bands(pdf):
    r = pdf.amount.rolling(5, min_periods=1)
    pdf["upper"], pdf["lower"] = (r.mean() + 2 * r.std(), r.mean() - 2 * r.std())
    pdf["signal"] = np.select([pdf.amount > pdf.upper, pdf.amount < pdf.lower], [-1, 1], 0)
    d = pdf.shipping.diff()
    up, down = (d.clip(lower=0).ewm(com=13).mean(), (-d).clip(lower=0).ewm(com=13).mean())
    pdf["rsi"] = 100 - 100 / (1 + up / down)
    return pdf[["id", "upper", "lower", "signal", "rsi"]]


@case("grouped", "week string: ordered_at; open double: amount; close double: amount; volume double: shipping")
def candles(pdf):
    t = pdf.set_index(pd.DatetimeIndex(pdf.ordered_at, name="week"))
    out = t.amount.resample("W").ohlc()
    out["volume"] = t.shipping.resample("W").sum()
    return out.reset_index()[["week", "open", "close", "volume"]].astype({"week": str})


@case("grouped", "status string: status; month string: ordered_at; amount double: amount; change double: amount")
def monthly(pdf):
    pdf["month"] = pd.to_datetime(pdf.ordered_at)
    m = pdf.groupby(["status", pd.Grouper(key="month", freq="MS")])["amount"].sum().to_frame()
    m["change"] = m.groupby(level="status")["amount"].pct_change()
    return m.reset_index().astype({"month": str})


@case(
    "grouped",
    "start string: ordered_at; end string: ordered_at; last_status string: status; fees double: shipping; ids string: id",
)
def islands(pdf):
    pdf = pdf.sort_values("ordered_at")
    breaks = np.flatnonzero(np.diff(pd.to_datetime(pdf.ordered_at).values) > np.timedelta64(1, "D")) + 1
    out = []
    for a, b in zip(np.r_[0, breaks], np.r_[breaks, len(pdf)]):
        part = pdf.iloc[a:b]
        out.append(
            {
                "start": part.ordered_at.iloc[0],
                "end": part.ordered_at.iloc[-1],
                "last_status": part.iloc[-1].status,
                "fees": part.shipping.sum(),
                "ids": str(part.id.tolist()),
            }
        )
    return pd.DataFrame(out)


@case("grouped", "id long: id; credit double: amount; touch string: status", "ordered_at")
def attribution(pdf):
    pdf = pdf.sort_values("ordered_at").reset_index(drop=True)
    pdf["credit"] = 0.0
    for i in pdf.index[pdf.status == "paid"]:
        pdf.loc[:i, "credit"] += pdf.at[i, "amount"] / (i + 1)
    return pdf.rename({"status": "touch"}, axis=1)[["id", "credit", "touch"]]


@case("grouped", "id long: id; amount double: amount; discount double: discount amount; issue string:")
def repaired(pdf):
    checks = {"negative": pdf.amount < 0, "too much": pdf.discount > pdf.amount}
    pdf["issue"] = ""
    for name, bad in checks.items():
        pdf.loc[bad, "issue"] += name
    pdf.loc[checks["negative"], ["amount", "discount"]] = np.nan
    pdf.discount = np.minimum(pdf.discount, pdf.amount)
    return pdf[["id", "amount", "discount", "issue"]]


@case("grouped", "id long: id; amount double: amount; shipping double: shipping; status string: status")
def rare_and_scaled(pdf):
    counts = pdf.status.value_counts()
    pdf["status"] = pdf.status.where(~pdf.status.isin(counts[counts < 2].index), "other")
    num = pdf.select_dtypes(np.number).columns.drop(["id", "customer_id"])
    pdf.loc[:, num] = (pdf[num] - pdf[num].min()) / (pdf[num].max() - pdf[num].min())
    return pdf[["id", "amount", "shipping", "status"]]


@case("grouped", "id long: id; a double: amount; s double: shipping", "status")
def minus_baseline(pdf):
    base = pdf.groupby("status")[["amount", "shipping"]].median()
    d = pdf[["amount", "shipping"]].values - base.loc[pdf.status].values
    return pd.DataFrame(np.c_[pdf.id, d], columns=["id", "a", "s"])


@case(
    "grouped",
    "customer_id long: customer_id; lo double: amount; hi double: amount; p double: amount shipping; fee double: shipping",
)
def bootstrap(key, pdf):
    from scipy import stats

    rng = np.random.RandomState(0)
    draws = [pdf.sample(frac=1, replace=True, random_state=rng)[["amount", "shipping"]].mean() for _ in range(20)]
    table = pd.DataFrame(draws)
    lo, hi = np.quantile(table.amount, [0.025, 0.975])
    return pd.DataFrame(
        [key + (lo, hi, stats.ttest_ind(pdf.amount, pdf.shipping).pvalue, table.shipping.mean())],
        columns=["customer_id", "lo", "hi", "p", "fee"],
    )


@case("mapInPandas", "id long: id; day string: ordered_at; code string: status id; amount double: amount")
def text_cleanup(it):
    number = re.compile("[^\\d.]")
    for pdf in it:
        parts = pdf.ordered_at.str.extract("(?P<day>\\S+)\\s*(?P<time>.*)")
        pdf = pdf.join(parts)
        pdf["code"] = pdf.status.str[:3].str.upper().str.cat(pdf.id.astype(str).str.zfill(6), sep="-")
        pdf["amount"] = pdf.amount.astype(str).map(lambda s: number.sub("", s)).astype(float)
        yield pdf[["id", "day", "code", "amount"]]


@case("mapInPandas", "id long: id; tax double: amount; total double: amount shipping discount; label string: status")
def invoices(it):

    def price(amount, shipping, discount, **_):
        tax = round(amount * 0.2, 2)
        return {"tax": tax, "total": amount + tax + shipping - discount}

    for pdf in it:
        priced = pd.DataFrame([price(**r) for r in pdf.to_dict("records")], index=pdf.index)
        yield pdf[["id"]].assign(**{c: priced[c] for c in priced}, label=pdf.status.replace({"paid": "closed"}))


@case("mapInPandas", "id long: id; customer string: customer_id; status string: status; amount double: amount")
def anonymised(it):
    ways = {
        "customer_id": lambda s: s.astype(str).map(lambda v: hashlib.sha256(v.encode()).hexdigest()),
        "amount": lambda s: s + np.random.laplace(size=len(s)),
    }
    for pdf in it:
        out = pd.DataFrame({c: ways.get(c, lambda s: s)(s) for c, s in pdf.items()})
        yield out.rename(columns={"customer_id": "customer"})[["id", "customer", "status", "amount"]]


@case("mapInPandas", "id long: id; item long: amount shipping; score double: amount shipping")
def recommend(it):
    items = np.arange(10.0).reshape(5, 2)
    for pdf in it:
        scores = np.dot(pdf[["amount", "shipping"]].values, items.T)
        top = np.argsort(-scores, axis=1)[:, :2]
        yield pd.DataFrame(
            {
                "id": np.repeat(pdf.id.values, 2),
                "item": top.ravel(),
                "score": np.take_along_axis(scores, top, axis=1).ravel(),
            }
        )


@case("mapInArrow", "id long: id; status string: status; share double: amount; late boolean: ordered_at", "discount")
def arrow_clean(it):
    for b in it:
        b = b.filter(pc.is_valid(b.column("discount")))
        total = pc.sum(b.column(2)).as_py() or 1
        out = {
            "id": b.column(0),
            "status": pc.if_else(pc.equal(b["status"], ""), None, pc.ascii_lower(b["status"])),
            "share": pc.divide(b.column(2), total),
            "late": pc.starts_with(b["ordered_at"], "2027"),
        }
        yield pa.RecordBatch.from_arrays(list(out.values()), list(out))


@case("mapInArrow", "customer_id long: customer_id; amount_max double: amount; status_count_distinct long: status")
def arrow_grouped(it):
    for b in it:
        t = (
            pa.Table.from_batches([b])
            .group_by("customer_id")
            .aggregate([("amount", "max"), ("status", "count_distinct")])
        )
        for each in t.to_batches():
            yield each


@case(
    "cogrouped",
    "id long: id; name string: c.name; status string: status; limit double: c.country; over boolean: amount c.country",
)
def limits(l, r):
    if r.empty:
        l["name"], l["limit"] = (None, 0.0)
    else:
        p = r.iloc[0]
        l["name"], l["limit"] = (p["name"], {"DE": 500.0}.get(p.country, 100.0))
    l["over"] = l.amount.cumsum() > l["limit"]
    return l[["id", "name", "status", "limit", "over"]]


@case("cogrouped", "key long: customer_id c.id; spent double: amount; email string: c.email")
def outer(l, r):
    a = l.groupby("customer_id").amount.sum().rename("spent")
    both = pd.concat([a, r.set_index("id").email], axis=1)
    return both.rename_axis("key").reset_index()


@case("rdd", "id long: id; net double: amount discount; tier string:; month string: ordered_at")
def chained(o, c):

    def net(d):
        return dict(d, net=d["amount"] - (d["discount"] or 0))

    def tier(d):
        d["tier"] = next((n for n, t in [("gold", 100), ("silver", 10)] if d["net"] >= t), "none")
        return d

    return (
        o.map(Row.asDict)
        .map(net)
        .map(tier)
        .map(lambda d: Row(id=d["id"], net=d["net"], tier=d["tier"], month=d["ordered_at"][:7]))
    )


@dataclass
class Line:
    id: int
    gross: float
    note: str = ""

    @classmethod
    def of(cls, r):
        return cls(r.id, r.amount + r.shipping, note=r.status)


@case("rdd", "id long: id; gross double: amount shipping; note string: status")
def lines(o, c):
    return o.map(Line.of).filter(lambda l: l.gross > 0).map(asdict)


@case("rdd", "status string: status; corr double: amount shipping; mean double: discount")
def moments(o, c):
    m = o.map(lambda r: (r.status, [1, r.amount, r.shipping, r.amount * r.shipping, r.discount])).reduceByKey(
        lambda a, b: [x + y for x, y in zip(a, b)]
    )

    def done(v):
        n, x, y, xy, d = v
        return (xy / n - x * y / n**2, d / n)

    return m.mapValues(done).map(lambda kv: (kv[0], kv[1][0], kv[1][1]))


@case("rdd", "country string: c.country; tag string: c.tags; buyers long: c.id; spent double: amount")
def tag_stats(o, c):
    t = c.flatMap(lambda r: [(r.id, (r.country, t)) for t in r.tags]).join(o.map(lambda r: (r.customer_id, r.amount)))
    return (
        t.map(lambda kv: (kv[1][0], ({kv[0]}, kv[1][1])))
        .reduceByKey(lambda a, b: (a[0].union(b[0]), a[1] + b[1]))
        .map(lambda kv: (*kv[0], len(kv[1][0]), kv[1][1]))
    )


@case("rdd", "id long: id; customer long: customer_id; running double: amount; prev string: status")
def secondary_sort(o, c):

    def scan(rows):
        last, total, prev = (None, 0.0, None)
        for (cust, _), r in rows:
            if cust != last:
                last, total, prev = (cust, 0.0, None)
            total += r.amount
            yield (r.id, cust, total, prev)
            prev = r.status

    return o.keyBy(lambda r: (r.customer_id, r.ordered_at)).sortByKey().mapPartitions(scan)


@case("rdd", "row long:; id long: c.id; city string: c.address; initials string: c.name")
def numbered(o, c):
    return c.zipWithIndex().map(
        lambda p: (p[1], p[0]["id"], p[0]["address"]["city"].title(), "".join((w[0] for w in p[0].name.split())))
    )


@case("rdd", "email string: c.email; id long: c.id; name string: c.name")
def survivors(o, c):

    def best(a, b):
        return {k: a[k] if a[k] is not None else b[k] for k in a}

    return (
        c.map(lambda r: (r.email.lower().strip(), r.asDict()))
        .reduceByKey(best)
        .map(lambda kv: (kv[0], kv[1]["id"], kv[1]["name"]))
    )
