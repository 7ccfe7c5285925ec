"""Functions as jobs have them, for cohorts and much else. They are only read, and need no libraries."""

# They are written as people write jobs, whatever a linter says.
# ruff: noqa: B905, C417, E501, E741, RUF007, SIM905

import json
import math
import operator
from collections import Counter, namedtuple
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from labels import case
from pyspark.sql import Row


class Scorer:
    features = ("amount", "discount")

    def __init__(self, threshold):
        self.threshold, self._model = (threshold, None)

    @property
    def model(self):
        from sklearn.linear_model import LogisticRegression

        if self._model is None:
            self._model = LogisticRegression().fit([[0, 1], [5, 2]], [0, 1])
        return self._model

    def run(self, it):
        for pdf in it:
            p = self.model.predict_proba(pdf[list(self.features)].fillna(0).to_numpy())
            out = pdf[["id"]].copy()
            out[["p0", "p1"]] = p
            out["hit"] = out["p1"] >= self.threshold
            yield out


SCORER = Scorer(0.5)


@case(
    "mapInPandas", "id long: id; p0 double: amount discount; p1 double: amount discount; hit boolean: amount discount"
)
def lazy_model(it):
    yield from SCORER.run(it)


@case(
    "grouped",
    "customer_id long: customer_id; r2 double: amount shipping; intercept double: amount shipping; last_day string: ordered_at; rows long:",
)
def train_per_group(pdf):
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import r2_score

    cid = pdf["customer_id"].values[0]
    try:
        m = LinearRegression()
        m.fit(pdf.shipping.values.reshape(-1, 1), pdf.amount)
        r2, b = (r2_score(pdf.amount, m.predict(pdf[["shipping"]].values)), m.intercept_)
    except ValueError:
        r2 = b = float("nan")
    return pd.DataFrame(
        [(cid, r2, b, max(pdf.ordered_at), len(pdf.index))], columns="customer_id r2 intercept last_day rows".split()
    )


@case("grouped", "id long: id; segment long: amount discount; amount_s double: amount; discount_s double: discount")
def segments(pdf):
    from sklearn.mixture import GaussianMixture
    from sklearn.preprocessing import RobustScaler

    cols = ["amount", "discount"]
    scaled = pd.DataFrame(RobustScaler().fit_transform(pdf[cols]), columns=[c + "_s" for c in cols], index=pdf.index)
    scaled["segment"] = GaussianMixture(1).fit(scaled).predict(scaled)
    return pdf[["id"]].merge(scaled, left_index=True, right_index=True)


@case("grouped", "id long: id; amount double: amount shipping discount; was_missing boolean: amount")
def model_imputed(pdf):
    from sklearn.ensemble import GradientBoostingRegressor

    missing = pdf.amount.isna()
    if missing.any():
        m = GradientBoostingRegressor().fit(pdf.loc[~missing, ["shipping", "discount"]], pdf.loc[~missing, "amount"])
        pdf.loc[missing, "amount"] = m.predict(pdf.loc[missing, ["shipping", "discount"]])
    return pdf[["id", "amount"]].assign(was_missing=missing)


@case("grouped", "id long: id; sum_7d double: amount; max_30d double: shipping; since double: ordered_at; nth long:")
def time_windows(pdf):
    pdf = pdf.assign(ts=pd.to_datetime(pdf.ordered_at)).sort_values("ts")
    pdf["sum_7d"] = pdf.rolling("7D", on="ts").amount.sum()
    pdf["max_30d"] = pdf.set_index("ts")["shipping"].rolling("30D").max().to_numpy()
    pdf["since"] = (pdf.ts - pdf.ts.iloc[0]) / np.timedelta64(1, "D")
    pdf["nth"] = range(1, len(pdf) + 1)
    return pdf[["id", "sum_7d", "max_30d", "since", "nth"]]


@case(
    "grouped",
    "customer_id long: customer_id; drawdown double: amount; gini double: shipping; mode string: status; p90 double: discount",
)
def risk(key, pdf):
    (cid,) = key
    curve = (1 + pdf.amount.pct_change().fillna(0)).cumprod()
    s = np.sort(pdf.shipping.to_numpy())
    n = s.size
    gini = (2 * np.arange(1, n + 1) - n - 1).dot(s) / (n * s.sum())
    return (
        pd.Series(
            {
                "customer_id": cid,
                "drawdown": (curve / curve.cummax() - 1).min(),
                "gini": gini,
                "mode": pdf.status.value_counts().idxmax(),
                "p90": pdf.discount.quantile([0.5, 0.9]).loc[0.9],
            }
        )
        .to_frame()
        .T
    )


@case(
    "grouped",
    "cohort string: ordered_at; age long: ordered_at; revenue double: amount discount; buyers long: customer_id",
)
def cohorts(pdf):
    month = pd.to_datetime(pdf.ordered_at).dt.to_period("M")
    first = month.groupby(pdf.customer_id).transform("min")
    d = pd.DataFrame(
        {
            "cohort": first.astype(str),
            "age": (month - first).apply(lambda x: x.n),
            "net": pdf.amount.sub(pdf.discount, fill_value=0),
            "c": pdf.customer_id,
        }
    )
    return (
        d.groupby(["cohort", "age"])
        .agg(revenue=pd.NamedAgg("net", "sum"), buyers=pd.NamedAgg(column="c", aggfunc=pd.Series.nunique))
        .reset_index()
    )


@case("grouped", "id long: id; visit long:; entry string: status; value double: amount", "ordered_at")
def visit_ids(pdf):
    pdf.sort_values("ordered_at", inplace=True)
    pdf.reset_index(drop=True, inplace=True)
    t = pd.to_datetime(pdf.ordered_at).tolist()
    ids, cur = ([], 0)
    for i in range(len(t)):
        if i and t[i] - t[i - 1] > timedelta(minutes=30):
            cur += 1
        ids.append(cur)
    pdf["visit"] = ids
    pdf["entry"] = pdf.groupby("visit")["status"].transform("first")
    pdf["value"] = pdf.groupby("visit")["amount"].cumsum()
    pdf.drop(columns=pdf.columns.difference(["id", "visit", "entry", "value"]), inplace=True)
    return pdf


@case("grouped", "id long: id; amount double: amount; shipping double: shipping", "discount")
def dedupe(pdf):
    keep = pdf.groupby("id")["discount"].idxmax()
    out = pdf.loc[keep].copy()
    for c in ("amount", "shipping"):
        mu, sd = pdf[c].agg(["mean", "std"])
        out.loc[(out[c] - mu).abs() > 3 * sd, c] = mu
    return out[["id", "amount", "shipping"]]


@case("grouped", "id long: id; a_share double: amount shipping; s_pct double: shipping; best double: amount shipping")
def shares(pdf):
    m = pdf[["amount", "shipping"]]
    share = m.apply(lambda r: r / r.sum(), axis=1)
    pct = m.apply(lambda c: c / c.sum())
    return pd.DataFrame(
        {"id": pdf.id, "a_share": share["amount"], "s_pct": pct["shipping"], "best": m.values.max(axis=1)}
    )


@case("grouped", "id long: id; a double: amount; s double: shipping")
def decayed(pdf):
    w = 0.9 ** np.arange(len(pdf))[::-1]
    means = np.average(pdf[["amount", "shipping"]].values, axis=0, weights=w)
    return pd.DataFrame({"id": pdf.id, "a": means[0], "s": means[1]})


@case("grouped", "id long: id; a double: amount; s double: shipping")
def decayed_dot(pdf):
    w = 0.9 ** np.arange(len(pdf))[::-1]
    a, s = w @ pdf[["amount", "shipping"]].to_numpy()
    return pdf[["id"]].assign(a=a, s=s)


@case("grouped", "lo double: amount; hi double: amount; status string: status; fee double: shipping")
def bins(pdf):
    g = pdf.groupby([pd.cut(pdf.amount, 3), "status"], observed=True)["shipping"].mean()
    return pd.DataFrame([{"lo": b.left, "hi": b.right, "status": s, "fee": v} for (b, s), v in g.items()])


@case("grouped", "status string: status; day string: ordered_at; total double: amount")
def multi_index(pdf):
    g = pdf.groupby(["status", "ordered_at"]).amount.sum()
    return pd.DataFrame(
        {"status": g.index.get_level_values("status"), "day": g.index.get_level_values(1), "total": g.values}
    )


@case("mapInPandas", "id long: id; word string: status; length long: status; amount double: amount")
def tokens(it):
    for pdf in it:
        e = pdf.assign(word=pdf.status.str.lower().str.findall("\\w+")).explode("word").dropna(subset=["word"])
        e["length"] = e.word.str.len()
        yield e.get(["id", "word", "length", "amount"])


@case("mapInPandas", "id long: id; eur double: amount status; fee double: shipping status")
def currency(it):
    fx = pd.DataFrame({"status": ["paid"], "rate": [1.1]}).set_index("status")["rate"]
    for pdf in it:
        rate = fx.reindex(pdf.status).fillna(1).to_numpy()
        out = pdf[["amount", "shipping"]].mul(rate, axis="index").set_axis(["eur", "fee"], axis="columns")
        out.insert(0, "id", pdf["id"])
        yield out


@case("mapInPandas", "id long: id; payload string: amount status; ok boolean: amount")
def payloads(it):

    def one(r):
        doc = {"amount": r.amount}
        if r.status:
            doc["status"] = r.status
        return pd.Series([json.dumps(doc), doc["amount"] > 0])

    for pdf in it:
        pdf[["payload", "ok"]] = pdf.apply(one, axis=1)
        yield pdf[["id", "payload", "ok"]]


@case("mapInPandas", "id long: id; amount double: amount; fee double: shipping; status string: status")
def renames(it):
    names = {"shipping": "fee"}
    defaults = {"amount": 0.0, "fee": 0.0, "status": "?"}
    return map(
        lambda p: (
            p.rename(columns=lambda c: names.get(c, c)).fillna(defaults).astype({"fee": "float64"})[["id", *defaults]]
        ),
        it,
    )


@case("mapInPandas", "status string: status; total double: amount; fees double: shipping")
def running_totals(it):
    total = None
    for pdf in it:
        part = pdf.groupby("status")[["amount", "shipping"]].sum()
        total = part if total is None else total.add(part, fill_value=0)
    if total is not None:
        yield total.rename(columns={"amount": "total", "shipping": "fees"}).reset_index()


@case("mapInArrow", "id long: id; amount double: amount; shipping double: shipping; gross double: amount shipping")
def arrow_loop(it):
    for b in it:
        t = pa.Table.from_batches([b]).drop(["customer_id", "discount", "status", "ordered_at"])
        for n in ("amount", "shipping"):
            t = t.set_column(t.column_names.index(n), n, pc.round(pc.max_element_wise(t[n], 0.0), 2))
        yield from t.add_column(t.num_columns, "gross", pc.add(t["amount"], t["shipping"])).to_batches(
            max_chunksize=100
        )


@case("mapInArrow", "id long: id; fee double: shipping discount; year long: ordered_at", "amount")
def arrow_numpy(it):
    for b in it:
        i, a, s, d = (np.asarray(b[n]) for n in ("id", "amount", "shipping", "discount"))
        m = a > 0
        year = pc.year(pc.cast(b["ordered_at"], pa.timestamp("s")))
        yield pa.record_batch({"id": i[m], "fee": np.where(a > 99, d, s)[m], "year": year.filter(pa.array(m))})


@case("cogrouped", "id long: id; email string: c.email; amount double: amount; rank double: amount", "c.country")
def consented(l, r):
    allowed = r.loc[r.country.isin(["DE", "FR"]), ["id", "email"]]
    l = l[l.customer_id.isin(allowed.id)]
    out = l.join(allowed.set_index("id"), on="customer_id")
    return out.assign(rank=out.amount.rank(ascending=False))[["id", "email", "amount", "rank"]]


@case(
    "cogrouped",
    "id long: customer_id c.id; greeting string: c.name; basket double: amount shipping; tags string: c.tags",
)
def letters(key, l, r):
    rows = []
    for p in r.itertuples():
        rows.append(
            {
                "id": key[0],
                "greeting": f"Dear {p.name.split()[0]}",
                "basket": l[["amount", "shipping"]].sum().sum() / max(len(l), 1),
                "tags": ",".join(sorted(p.tags)),
            }
        )
    return pd.DataFrame(rows, columns=["id", "greeting", "basket", "tags"])


@case("rdd", "status string: status; lo double: amount; hi double: shipping; ids string: id")
def mixed_reduce(o, c):
    return (
        o.map(lambda r: (r.status, {"lo": r.amount, "hi": r.shipping, "ids": {r.id}}))
        .reduceByKey(
            lambda a, b: {"lo": min(a["lo"], b["lo"]), "hi": max(a["hi"], b["hi"]), "ids": a["ids"] | b["ids"]}
        )
        .map(lambda kv: (kv[0], kv[1]["lo"], kv[1]["hi"], str(sorted(kv[1]["ids"]))))
    )


@case("rdd", "id long: id; kind string:; value double: amount shipping discount")
def postings(o, c):

    def f(r):
        yield (r.id, "sale", r.amount)
        if r.shipping:
            yield (r.id, "fee", r.shipping)
        if r.discount:
            yield (r.id, "rebate", -r.discount)

    return o.flatMap(f).filter(lambda t: t[2] is not None)


Event = namedtuple("Event", ["id", "customer", "at", "value"])


@case("rdd", "id long: id; customer long: customer_id; at string: ordered_at; value double: amount")
def made(o, c):
    return (
        o.map(lambda r: Event._make([r.id, r.customer_id, r.ordered_at, r.amount]))
        .filter(lambda e: e.value > 0)
        .map(lambda e: Row(**e._asdict()))
    )


@case("rdd", "customer long: customer_id; gap double: ordered_at; first string: status; growth double: amount")
def gaps(o, c):

    def f(rows):
        rows = sorted(rows, key=operator.itemgetter(0))
        ts = [datetime.fromisoformat(t) for t, *_ in rows]
        d = [(b - a).days for a, b in zip(ts[:-1], ts[1:])]
        first, last = (rows[0], rows[-1])
        return (sum(d) / len(d) if d else None, first[1], last[-1] - first[-1])

    return (
        o.map(lambda r: (r.customer_id, (r.ordered_at, r.status, r.amount)))
        .groupByKey()
        .mapValues(f)
        .map(lambda kv: (kv[0], *kv[1]))
    )


@case("rdd", "id long: c.id; name string: c.name", "customer_id")
def idle(o, c):
    return c.map(lambda r: (r.id, r.name)).subtractByKey(o.map(lambda r: (r.customer_id, None))).mapValues(str.strip)


@case("rdd", "customer long: customer_id; spent double: amount; fees double: shipping; country string: c.country")
def three_way(o, c):

    def total(col):
        return o.map(lambda r: (r.customer_id, r[col])).reduceByKey(operator.add)

    return (
        total("amount")
        .join(total("shipping"))
        .join(c.map(lambda r: (r.id, r.country)))
        .map(lambda x: (x[0], x[1][0][0], x[1][0][1], x[1][1]))
    )


@case("rdd", "id long: id; amount double: amount; status string: status; score double: amount shipping")
def weights(o, c):
    w = {"amount": 0.2, "shipping": -1}

    def f(r):
        d = dict(zip(r.__fields__, r))
        d["score"] = 1 / (1 + math.exp(-sum((d[k] * v for k, v in w.items()))))
        for k in ("customer_id", "shipping", "discount", "ordered_at"):
            del d[k]
        return list(d.values())

    return o.map(f)


@case("rdd", "customer long: customer_id; paid double: amount; open double: amount", "status")
def by_kind(o, c):

    def seq(acc, r):
        acc[r.status] = acc.get(r.status, 0) + r.amount
        return acc

    return (
        o.keyBy(lambda r: r.customer_id)
        .aggregateByKey({}, seq, lambda a, b: dict(Counter(a) + Counter(b)))
        .map(lambda kv: (kv[0], kv[1].get("paid", 0.0), kv[1].get("open", 0.0)))
    )


@case("rdd", "id long: id; z double: amount; fee double: shipping")
def partition_numpy(o, c):

    def f(rows):
        data = np.array([(r.id, r.amount, r.shipping) for r in rows])
        if data.size == 0:
            return []
        data[:, 1] = (data[:, 1] - data[:, 1].mean()) / data[:, 1].std()
        return [(int(i), float(z), float(s)) for i, z, s in data]

    return o.mapPartitions(f)
