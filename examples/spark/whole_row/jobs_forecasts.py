"""Functions as jobs have them, for forecasts and much else. They are only read, and need no libraries."""

# They are written as people write jobs, whatever a linter says.
# ruff: noqa: B905, C408, E501, E741, UP034

import csv
import hashlib
import heapq
import io
import itertools
import json
import unicodedata
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from labels import case
from pyspark.sql import Row

MONEY = ["amount", "shipping", "discount"]
CONFIG = json.loads(
    '{"features": ["shipping", "discount"], "target": "amount", "caps": {"amount": [0, 500], "shipping": [0, 20]}}'
)


@case("grouped", "id long: id; oof double: amount shipping discount; actual double: amount; fold long:")
def out_of_fold(pdf):
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import KFold

    x, y = (pdf[CONFIG["features"]].values, pdf[CONFIG["target"]].values)
    oof, folds = (np.zeros(len(pdf)), np.zeros(len(pdf), dtype=int))
    for k, (tr, te) in enumerate(KFold(2).split(x)):
        oof[te] = RandomForestRegressor(2, random_state=0).fit(x[tr], y[tr]).predict(x[te])
        folds[te] = k
    return pd.DataFrame({"id": pdf.id, "oof": oof, "actual": y, "fold": folds})


@case("grouped", "id long: id; dist double: amount shipping; other_fee double: discount")
def knn(pdf):
    from sklearn.neighbors import NearestNeighbors

    x = pdf[["amount", "shipping"]].values
    d, i = NearestNeighbors(n_neighbors=2).fit(x).kneighbors(x)
    return pd.DataFrame({"id": pdf.id.values, "dist": d[:, 1], "other_fee": pdf.discount.values[i[:, 1]]})


@case("mapInPandas", "id long: id; amount double: amount; shipping double: shipping; clipped boolean: amount shipping")
def caps(it):
    for pdf in it:
        flag = pd.Series(False, index=pdf.index)
        for col, (lo, hi) in CONFIG["caps"].items():
            flag |= ~pdf[col].between(lo, hi)
            pdf[col] = pdf[col].clip(lo, hi)
        yield pdf.assign(clipped=flag)[["id", "amount", "shipping", "clipped"]]


@case(
    "mapInPandas",
    "id long: id; hour_sin double: ordered_at; weekend boolean: ordered_at; log_net double: amount discount; bucket string: shipping",
)
def calendar_features(it):

    def add_time(df, col):
        ts = pd.to_datetime(df[col], errors="coerce")
        return df.assign(hour_sin=np.sin(2 * np.pi * ts.dt.hour / 24), weekend=ts.dt.dayofweek.isin([5, 6]))

    for pdf in it:
        yield (
            pdf.pipe(add_time, "ordered_at")
            .eval("net = amount - discount")
            .assign(
                log_net=lambda d: np.log(d.net.clip(lower=1)),
                bucket=lambda d: pd.cut(d.shipping, [-1, 5, 99], labels=["a", "b"]).astype(str),
            )
            .loc[:, ["id", "hour_sin", "weekend", "log_net", "bucket"]]
        )


@case("grouped", "status string: status; a double: amount; s double: shipping")
def dict_t(pdf):
    res = {s: {"a": g.amount.sum(), "s": g.shipping.sum()} for s, g in pdf.groupby("status")}
    return pd.DataFrame(res).T.reset_index().rename(columns={"index": "status"})


@case("grouped", "customer_id long: customer_id; amount double: amount; shipping double: shipping")
def one_row(pdf):
    return pdf[["amount", "shipping"]].mean().to_frame().T.assign(customer_id=pdf.customer_id.iloc[0])


@case("grouped", "customer_id long: customer_id; paid long:; paid_share double: amount", "status")
def crosstabbed(pdf):
    t = pd.crosstab(pdf.customer_id, pdf.status)
    return pd.DataFrame(
        {
            "customer_id": t.index,
            "paid": t.get("paid", 0),
            "paid_share": pdf.amount[pdf.status == "paid"].sum() / pdf.amount.sum(),
        }
    )


@case("grouped", "session long: ordered_at; n long:; path string: status; secs double: ordered_at; bounce boolean:")
def funnel(pdf):
    pdf = pdf.assign(ts=pd.to_datetime(pdf.ordered_at)).sort_values("ts")
    pdf["session"] = pdf.ts.diff().gt(pd.Timedelta("30min")).cumsum()
    out = (
        pdf.groupby("session")
        .agg(n=("id", "size"), path=("status", " > ".join), secs=("ts", lambda s: (s.max() - s.min()).total_seconds()))
        .reset_index()
    )
    out["bounce"] = out.n == 1
    return out


@case("grouped", "status string: status; n long:; a double: amount")
def lambda_len(pdf):
    return pdf.groupby("status").apply(lambda g: pd.Series([len(g), g.amount.median()], index=["n", "a"])).reset_index()


@case("grouped", "id long: id; remaining double: amount shipping; batch long: id")
def fifo(pdf):
    queue, out = ([], [])
    for r in pdf.itertuples():
        queue.append([r.id, r.amount])
        need = r.shipping
        while need > 0 and queue:
            take = min(need, queue[0][1])
            queue[0][1] -= take
            need -= take
            if queue[0][1] <= 0:
                queue.pop(0)
        out.append((r.id, sum((q for _, q in queue)), queue[0][0] if queue else None))
    return pd.DataFrame(out, columns=["id", "remaining", "batch"])


@case("grouped", "id long: id; amount double: amount; status string: status; changed boolean: amount status")
def scd(pdf):
    tracked = ["amount", "status"]
    pdf = pdf.sort_values("ordered_at")
    pdf["changed"] = pdf[tracked].ne(pdf[tracked].shift()).any(axis=1)
    return pdf.loc[pdf.changed, ["id", *tracked, "changed"]]


@case("grouped", "id long: id; amount double: amount; status string: status")
def golden(pdf):
    pdf = pdf.replace({"": None, "N/A": None}).sort_values("ordered_at", ascending=False)
    return pdf.bfill().iloc[[0]][["id", "amount", "status"]]


@case("grouped", "id long: id; a double: amount; s double: shipping", "discount")
def zfilter(pdf):
    from scipy import stats

    x = pdf[MONEY].to_numpy()
    keep = (np.abs(stats.zscore(x)) < 3).all(axis=1)
    x = x[keep]
    return pd.DataFrame({"id": pdf.id[keep], "a": x[:, 0], "s": x[..., 1]})


@case("grouped", "day string: ordered_at; yhat double: amount; step long:")
def forecast(pdf):
    y = pdf.set_index(pd.to_datetime(pdf.ordered_at))["amount"].resample("D").sum()
    history = list(y.values)
    for _ in range(7):
        history.append(np.mean(history[-3:]))
    days = pd.date_range(y.index[-1] + pd.Timedelta(days=1), periods=7)
    return pd.DataFrame({"day": days.astype(str), "yhat": history[-7:], "step": range(1, 8)})


@case("grouped", "id long: id; fit double: amount; fee double: shipping")
def detrend(pdf):
    from scipy import signal

    t = np.arange(len(pdf))
    pdf["fit"] = np.poly1d(np.polyfit(t, pdf.amount, 1))(t)
    pdf["fee"] = signal.detrend(pdf.shipping)
    return pdf[["id", "fit", "fee"]]


@case("grouped", "id long: id; km double: amount shipping; lat double: amount")
def haversine(pdf):
    lat, lon = map(np.radians, (pdf.amount, pdf.shipping))
    pts = np.array(list(zip(lat, lon)))
    dlat, dlon = np.diff(pts, axis=0, prepend=pts[:1]).T
    return pd.DataFrame({"id": pdf.id, "km": np.hypot(dlat, dlon * np.cos(lat)), "lat": dlat})


@case("mapInPandas", "id long: id; score double: amount shipping; reason string: status")
def api_scores(it):

    def call(payload):
        body = json.loads(json.dumps(payload))
        return {
            "results": [
                {"score": i["amount"] / 100 + i["shipping"], "meta": {"reason": i["status"].upper()}}
                for i in body["items"]
            ]
        }

    for pdf in it:
        results = call({"items": pdf[["amount", "shipping", "status"]].to_dict("records")})["results"]
        yield pd.DataFrame(
            {
                "id": pdf.id.values,
                "score": [r["score"] for r in results],
                "reason": [r["meta"]["reason"] for r in results],
            }
        )


@case(
    "mapInPandas",
    "id long: id; status string: status; ordered_at string: ordered_at; uid string:; digest string: id status",
)
def scrub(it):
    for pdf in it:
        text = pdf.select_dtypes(include="object").columns
        pdf[text] = pdf[text].map(lambda v: unicodedata.normalize("NFKD", v).strip())
        pdf["uid"] = [uuid.uuid4().hex for _ in pdf.index]
        h = []
        for i, s in pdf[["id", "status"]].values:
            m = hashlib.md5()
            m.update(str(i).encode())
            m.update(s.encode())
            h.append(m.hexdigest())
        yield pdf.assign(digest=h)[["id", "status", "ordered_at", "uid", "digest"]]


@case("mapInPandas", "id long: id; points long:; grade string: amount; flags long: amount status")
def scorecard(it):
    rules = [(lambda d: d.amount > 100, 10), (lambda d: d.status == "cancelled", 25)]
    for pdf in it:
        pdf["points"] = 0
        for test, points in rules:
            pdf.loc[test(pdf), "points"] += points
        pdf["flags"] = sum((test(pdf).astype(int) for test, _ in rules))
        pdf["grade"] = np.array(list("ABC"))[np.digitize(pdf.amount, [10, 100])]
        yield pdf[["id", "points", "grade", "flags"]]


@case("mapInPandas", "id long: id; e0 double: amount shipping; cls long: amount shipping; conf double: amount shipping")
def network(it):
    w1, w2 = (np.ones((2, 4)), np.ones((4, 3)))
    for pdf in it:
        h = np.maximum(pdf[["amount", "shipping"]].values @ w1, 0)
        logits = h @ w2
        p = np.exp(logits - logits.max(1, keepdims=True))
        p /= p.sum(1)[:, None]
        yield pd.DataFrame({"id": pdf.id, "e0": h[:, 0], "cls": p.argmax(1), "conf": p.max(1)})


@case("mapInPandas", "id long: id; amount double: amount; shipping double: shipping")
def buffered(it):
    buf = None
    for pdf in it:
        buf = pdf if buf is None else pd.concat([buf, pdf], ignore_index=True)
        if len(buf) > 1000:
            yield buf[["id", "amount", "shipping"]].round(2)
            buf = None
    if buf is not None:
        yield buf[["id", "amount", "shipping"]].round(2)


@case("grouped", "id long: id; amount double: amount; shipping double: shipping")
def melt_back(pdf):
    long = pdf.melt(id_vars="id", value_vars=["amount", "shipping"])
    long["value"] = long.groupby("variable")["value"].rank()
    return long.pivot(index="id", columns="variable", values="value").reset_index()


@case("grouped", "id long: id; amount_z double: amount; shipping_z double: shipping", "status")
def merged_stats(pdf):
    s = pdf.groupby("status")[["amount", "shipping"]].agg(["mean", "std"])
    s.columns = s.columns.map("_".join)
    pdf = pdf.join(s, on="status")
    for c in ["amount", "shipping"]:
        pdf[f"{c}_z"] = (pdf[c] - pdf[f"{c}_mean"]) / pdf[f"{c}_std"]
    return pdf.filter(regex="^id$|_z$")


@case("grouped", "status string: status; mean double: amount; top double: shipping")
def droplevel(pdf):
    s = pdf.groupby("status").agg({"amount": ["mean"], "shipping": ["max"]})
    return pd.DataFrame({"status": s.index, "mean": s["amount"]["mean"].values, "top": s["shipping", "max"].values})


@case("mapInArrow", "id long: id; z double: amount; flag boolean: status shipping")
def arrow_z(it):
    for b in it:
        a = b["amount"]
        z = pc.divide(pc.subtract(a, pc.mean(a)), pc.stddev(a))
        flag = pc.and_(pc.is_in(b["status"], value_set=pa.array(["paid"])), pc.greater(b["shipping"], 0))
        yield b.select(["id"]).append_column(pa.field("z", pa.float64()), z).append_column("flag", flag)


@case("mapInArrow", "id long: id; net double: amount discount")
def arrow_rows(it):
    for b in it:
        rows = [dict(id=r["id"], net=r["amount"] - r["discount"]) for r in b.to_pylist() if r["status"]]
        yield pa.RecordBatch.from_pylist(rows, schema=pa.schema([("id", pa.int64()), ("net", pa.float64())]))


@case("mapInArrow", "net double: amount discount; id long: id")
def arrow_schema_order(it):
    schema = pa.schema([("net", pa.float64()), ("id", pa.int64())])
    for b in it:
        df = b.to_pandas()
        df["net"] = df.amount - df.discount
        yield pa.RecordBatch.from_pandas(df[["id", "net"]], schema=schema, preserve_index=False)


@case("cogrouped", "id long: id; similarity double: status c.name; local boolean: c.country; avg double: amount")
def fuzzy(l, r):
    import difflib

    x = l.merge(r, how="cross", suffixes=("", "_r"))
    x["similarity"] = [difflib.SequenceMatcher(None, a, b).ratio() for a, b in zip(x.status, x["name"])]
    x["local"] = x.country.isin({"DE"})
    x["avg"] = x.groupby("id_r").amount.transform("mean")
    return x.nlargest(3, "similarity")[["id", "similarity", "local", "avg"]]


@case(
    "cogrouped", "id long: c.id; zip string: c.address; first_tag string: c.tags; orders long:; last string: ordered_at"
)
def profile(l, r):
    out = r.assign(
        zip=r.address.str.get("zip"),
        first_tag=r.tags.str[0],
        orders=l.shape[0],
        last=l.ordered_at.max() if len(l) else pd.NaT,
    )
    return out.drop(columns=["email", "name", "country", "address", "tags"])


@case("rdd", "customer long: customer_id; mean double: amount; var double: amount; fee double: shipping")
def welford(o, c):

    def add(s, r):
        n, mean, m2, fee = s
        n += 1
        d = r.amount - mean
        mean += d / n
        return (n, mean, m2 + d * (r.amount - mean), fee + r.shipping)

    def merge(a, b):
        n = a[0] + b[0]
        d = b[1] - a[1]
        return (n, a[1] + d * b[0] / n, a[2] + b[2] + d * d * a[0] * b[0] / n, a[3] + b[3])

    return (
        o.keyBy(lambda r: r.customer_id)
        .aggregateByKey((0, 0.0, 0.0, 0.0), add, merge)
        .map(lambda kv: (kv[0], kv[1][1], kv[1][2] / kv[1][0], kv[1][3]))
    )


@case("rdd", "a long: id; b long: id; status string: status", "customer_id")
def co_occurrence(o, c):
    return (
        o.map(lambda r: ((r.customer_id, r.status), [r.id]))
        .reduceByKey(lambda a, b: a + b)
        .flatMap(lambda kv: ((a, b, kv[0][1]) for a, b in itertools.combinations(sorted(set(kv[1])), 2)))
    )


@case("rdd", "customer long: customer_id; day string: ordered_at; total double: amount")
def grouped_runs(o, c):

    def f(rows):
        for (cust, day), g in itertools.groupby(rows, key=lambda r: (r.customer_id, r.ordered_at[:10])):
            yield Row(customer=cust, day=day, total=float(sum((Decimal(str(r.amount)) for r in g))))

    return o.sortBy(lambda r: (r.customer_id, r.ordered_at)).mapPartitions(f)


@case("rdd", "id long: id; amount double: amount; status string: status")
def casts(o, c):
    spec = [("id", int), ("amount", float), ("status", str.upper)]

    def safe(f, v):
        try:
            return f(v)
        except Exception:
            return None

    return o.map(lambda r: [safe(f, r[n]) for n, f in spec])


@case("rdd", "id long: c.id; tag string: c.tags; pos long:; city string: c.address")
def tags(o, c):
    return (
        c.map(lambda r: ((r.id, r.address.city), r.tags))
        .flatMapValues(lambda t: enumerate(t or []))
        .map(lambda kv: (kv[0][0], kv[1][1], kv[1][0], kv[0][1]))
    )


@case("rdd", "id long: id; country string: c.country; fee double: shipping", "customer_id c.id")
def dict_join(o, c):
    l = o.map(lambda r: r.asDict()).keyBy(lambda d: d["customer_id"])
    r = c.map(lambda r: (r.id, {"country": r.country}))
    return (
        l.leftOuterJoin(r)
        .map(lambda kv: {**kv[1][0], **(kv[1][1] or {})})
        .map(lambda d: Row(id=d["id"], country=d.get("country"), fee=d["shipping"]))
    )


@case("rdd", "customer long: customer_id; paid double: amount; refunds double: discount", "status")
def conditional_pairs(o, c):
    return (
        o.map(lambda r: (r.customer_id, (r.amount, 0) if r.status == "paid" else (0, r.discount)))
        .reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))
        .map(lambda kv: (kv[0],) + kv[1])
    )


@case("rdd", "customer long: customer_id; lo double: amount; hi double: amount; id long: id")
def heap_top(o, c):

    def add(h, v):
        heapq.heappush(h, v)
        return heapq.nlargest(3, h)

    return (
        o.map(lambda r: (r.customer_id, (r.amount, r.id)))
        .combineByKey(lambda v: [v], add, lambda a, b: list(heapq.merge(a, b)))
        .map(lambda kv: (kv[0], kv[1][-1][0], kv[1][0][0], kv[1][0][1]))
    )


@case("rdd", "id long: id; prev double: amount; idx long:; status string: status")
def lag(o, c):

    def f(i, rows):
        a, b = itertools.tee(rows)
        for prev, cur in zip(itertools.chain([None], a), b):
            yield (cur.id, prev and prev.amount, i, cur.status)

    return o.mapPartitionsWithIndex(f)


@case("rdd", "id long: id; line string: status amount; size long: status amount")
def csv_line(o, c):

    def f(r):
        buf = io.StringIO()
        csv.writer(buf).writerow([r.status, r.amount])
        return (r.id, buf.getvalue(), len(buf.getvalue()))

    return o.map(f)
