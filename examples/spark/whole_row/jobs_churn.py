"""Functions as jobs have them, for churn scores and much else. They are only read, and need no libraries."""

# They are written as people write jobs, whatever a linter says.
# ruff: noqa: B905, C408, E501

import hashlib
import itertools
import json
import math
import re
from collections import Counter, defaultdict, namedtuple
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from labels import case
from pyspark.sql import Row

MONEY = ["amount", "shipping", "discount"]
Summary = namedtuple("Summary", "customer orders spent last")


class Logistic:
    def __init__(self, weights):
        self.coef_ = np.array(weights)

    def predict_proba(self, matrix):
        p = 1 / (1 + np.exp(-np.asarray(matrix) @ self.coef_))
        return np.column_stack([1 - p, p])

    def predict(self, matrix):
        return self.predict_proba(matrix).argmax(axis=1)


class Standardiser:
    def fit(self, frame):
        self.mean_, self.scale_ = frame.mean(axis=0), frame.std(axis=0)
        return self

    def transform(self, frame):
        return (frame - self.mean_) / self.scale_


MODEL = Logistic([0.01, -0.2])


@case("mapInPandas", "id long: id; p double: amount discount; label long: amount discount; version string:")
def churn(batches):
    for pdf in batches:
        x = pdf[["amount", "discount"]].fillna(0).astype("float32").values
        yield pd.DataFrame(
            {"id": pdf["id"], "p": MODEL.predict_proba(x)[:, 1], "label": MODEL.predict(x), "version": "3"}
        )


@case("grouped", "id long: id; amount_z double: amount; shipping_z double: shipping")
def standardised(pdf):
    x = pdf[["amount", "shipping"]].to_numpy()
    z = Standardiser().fit(x).transform(x)
    return pd.DataFrame({"id": pdf.id, "amount_z": z[:, 0], "shipping_z": z[:, 1]})


@case(
    "grouped",
    "customer_id long: customer_id; recency long: ordered_at; frequency long: id; monetary double: amount discount",
)
def rfm(pdf):
    pdf["ts"] = pd.to_datetime(pdf["ordered_at"])
    pdf["net"] = pdf["amount"] - pdf["discount"].fillna(0)
    out = pdf.groupby("customer_id").agg(
        {"ts": lambda s: (pd.Timestamp("2026-04-01") - s.max()).days, "id": "nunique", "net": "sum"}
    )
    out.columns = ["recency", "frequency", "monetary"]
    return out.reset_index()


@case(
    "grouped",
    "session string: customer_id ordered_at; started string: ordered_at; revenue double: amount; first_status string: status",
)
def sessions(pdf):
    pdf = pdf.sort_values("ordered_at").reset_index(drop=True)
    gap = pd.to_datetime(pdf.ordered_at).diff().dt.total_seconds().fillna(0)
    pdf["session"] = pdf.customer_id.astype(str) + "-" + (gap > 1800).cumsum().astype(str)
    return pdf.groupby("session", as_index=False).agg(
        started=("ordered_at", "min"), revenue=("amount", "sum"), first_status=("status", "first")
    )


@case("grouped", "id long: id; amount double: amount; shipping double: shipping; discount double: discount")
def winsorised(pdf):
    low, high = pdf[MONEY].quantile(0.05), pdf[MONEY].quantile(0.95)
    pdf[MONEY] = pdf[MONEY].clip(lower=low, upper=high, axis=1)
    return pdf[["id", *MONEY]]


@case("grouped", "id long: id; amount double: amount; shipping double: shipping", "discount")
def outliers_blanked(pdf):
    values = pdf[["amount", "shipping"]]
    q1, q3 = values.quantile(0.25), values.quantile(0.75)
    cleaned = values.mask((values < q1 - 1.5 * (q3 - q1)) | (values > q3 + 1.5 * (q3 - q1)))
    return pd.concat([pdf[["id"]], cleaned.fillna(values.median())], axis=1)[pdf.discount.notna()]


@case("grouped", "customer_id long: customer_id; slope double: amount ordered_at; fitted double: amount ordered_at")
def trend(key, pdf):
    days = (pd.to_datetime(pdf.ordered_at) - pd.Timestamp("2026-01-01")).dt.days.to_numpy()
    design = np.vstack([days, np.ones(len(days))]).T
    slope, intercept = np.linalg.lstsq(design, pdf.amount.to_numpy(), rcond=None)[0]
    return pd.DataFrame([[key[0], slope, slope * days[-1] + intercept]], columns=["customer_id", "slope", "fitted"])


@case("grouped", "id long: id; level double: amount; adjusted double: amount shipping")
def smoothed(pdf):
    amounts, fees = pdf["amount"].values, pdf["shipping"].values
    level, adjusted = np.zeros(len(pdf)), np.zeros(len(pdf))
    for i in range(len(pdf)):
        level[i] = amounts[i] if i == 0 else 0.3 * amounts[i] + 0.7 * level[i - 1]
        adjusted[i] = level[i] - fees[i]
    return pdf[["id"]].assign(level=level, adjusted=adjusted)


@case("grouped", "customer_id long: customer_id; top_id long: id; top_status string: status; top_amount double: amount")
def best_order(pdf):
    best = pdf.loc[pdf["amount"].idxmax()]
    return pd.DataFrame(
        {
            "customer_id": [best["customer_id"]],
            "top_id": [best["id"]],
            "top_status": [best["status"]],
            "top_amount": [best["amount"]],
        }
    )


@case("grouped", "id long: id; fee double: shipping", "amount")
def top_by_argsort(pdf):
    order = np.argsort(-pdf.amount.values)[:3]
    return pd.DataFrame({"id": np.take(pdf.id.values, order), "fee": pdf.shipping.values[order]})


@case(
    "grouped",
    "day string: ordered_at; amount_sum double: amount; amount_mean double: amount; shipping_max double: shipping",
)
def daily(pdf):
    pdf.index = pd.to_datetime(pdf.pop("ordered_at"))
    out = pdf.resample("D").agg({"amount": ["sum", "mean"], "shipping": ["max"]})
    out.columns = ["_".join(each) for each in out.columns.to_flat_index()]
    out["day"] = out.index.strftime("%Y-%m-%d")
    return out.reset_index(drop=True)


@case(
    "grouped",
    "id long: id; amount_lag1 double: amount; shipping_lag1 double: shipping; amount_avg double: amount; shipping_avg double: shipping",
    "ordered_at",
)
def lags(pdf):
    pdf = pdf.sort_values("ordered_at")
    base = pdf[["amount", "shipping"]]
    parts = [pdf["id"], base.shift(1).add_suffix("_lag1"), base.rolling(3, min_periods=1).mean().add_suffix("_avg")]
    return pd.concat(parts, axis=1)


@case("mapInPandas", "id long: id; encoded double: amount; frequency double: status", "status")
def target_encoded(batches):
    for pdf in batches:
        stats = pdf.groupby("status")["amount"].agg(["mean", "count"])
        smooth = (stats["mean"] * stats["count"] + pdf.amount.mean() * 5) / (stats["count"] + 5)
        pdf["encoded"] = pdf["status"].map(smooth)
        pdf["frequency"] = pdf["status"].map(pdf["status"].value_counts(normalize=True))
        yield pdf[["id", "encoded", "frequency"]]


def _parse(text):
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return None, None
    return moment.year, moment.month


def _totals(amount, shipping, discount):
    return amount + shipping, discount / amount if amount else 0.0


@case(
    "mapInPandas",
    "year long: ordered_at; month long: ordered_at; gross double: amount shipping; rate double: amount discount",
)
def unzipped(batches):
    for pdf in batches:
        pdf["year"], pdf["month"] = zip(*pdf["ordered_at"].map(_parse))
        pdf["gross"], pdf["rate"] = zip(*pdf.apply(lambda r: _totals(r.amount, r.shipping, r.discount), axis=1))
        yield pdf[["year", "month", "gross", "rate"]]


@case("mapInPandas", "id long: id; status string: status; amount double: amount; error string:")
def validated(batches):
    for pdf in batches:
        rows = []
        for record in pdf.to_dict("records"):
            problems = [f"{name} is missing" for name in ("status", "amount") if pd.isna(record[name])]
            if record["shipping"] < 0:
                problems.append("negative shipping")
            clean = {k: v.strip().lower() if isinstance(v, str) else v for k, v in record.items()}
            rows.append({**clean, "error": "; ".join(problems) or None})
        yield pd.DataFrame(rows)[["id", "status", "amount", "error"]]


@case("mapInPandas", "id long: id; amount double: amount; shipping double: shipping; status string: status")
def cleaned_by_type(batches):
    for pdf in batches:
        for name in pdf.columns:
            if pd.api.types.is_numeric_dtype(pdf[name]):
                pdf[name] = pdf[name].replace([np.inf, -np.inf], np.nan).fillna(pdf[name].median())
            else:
                pdf[name] = pdf[name].str.strip()
        yield pdf.drop_duplicates("id").loc[:, ["id", "amount", "shipping", "status"]]


@case("mapInPandas", "id long: id; a double: amount; s double: shipping; norm double: amount shipping")
def log_features(batches):
    for pdf in batches:
        x = np.log1p(np.abs(pdf[["amount", "shipping"]].to_numpy(dtype=float)))
        x -= x.min(axis=0, keepdims=True)
        x /= np.maximum(x.max(axis=0), 1e-9)
        out = pd.DataFrame(x, columns=["a", "s"], index=pdf.index)
        out["norm"] = np.sqrt((x**2).sum(axis=1))
        yield out.join(pdf["id"])


@case("mapInPandas", "id long: id; score double: amount shipping", "status")
def scored_in_chunks(batches):
    for pdf in batches:
        live = pdf[pdf.status != "cancelled"]
        scores = []
        for start in range(0, len(live), 256):
            chunk = live.iloc[start : start + 256]
            scores.extend(MODEL.predict_proba(chunk[["amount", "shipping"]])[:, 1].tolist())
        yield pd.DataFrame(list(zip(live.id, scores)), columns=["id", "score"])


@case(
    "grouped",
    "customer_id long: customer_id; paid double: amount; cancelled double: amount; fees double: shipping",
    "status",
)
def by_status(pdf):
    wide = pdf.pivot_table(index="customer_id", columns="status", values="amount", aggfunc="sum", fill_value=0)
    wide = wide.reindex(columns=["paid", "cancelled"], fill_value=0).reset_index()
    wide["fees"] = pdf.shipping.sum()
    return wide


@case("grouped", "metric string:; mean double: amount shipping; customer_id long: customer_id")
def profile(pdf):
    rows = [(name, float(pdf[name].mean()), int(pdf.customer_id.iat[0])) for name in ("amount", "shipping")]
    return pd.DataFrame.from_records(rows, columns=["metric", "mean", "customer_id"])


@case("grouped", "status string: status; weighted double: amount shipping; most double: discount")
def weighted(pdf):
    def summary(g):
        return pd.Series({"weighted": np.average(g.amount, weights=g.shipping + 1), "most": g.discount.max()})

    return pdf.groupby("status")[MONEY].apply(summary).reset_index()


@case("grouped", "id long: id; tier string:; fee double: shipping amount", "discount status")
def tiers(pdf):
    pdf["tier"] = "low"
    pdf.loc[pdf.amount > 50, "tier"] = "high"
    pdf["fee"] = pdf.shipping
    free = (pdf.discount > 0) & pdf.status.eq("paid")
    pdf.loc[free, "fee"] = pdf.loc[free, "amount"] * 0.01
    return pdf[["id", "tier", "fee"]]


@case("grouped", "id long: id; before double: amount", "ordered_at")
def searched(pdf):
    pdf = pdf.sort_values("ordered_at")
    times, running = pd.to_datetime(pdf.ordered_at).values, np.concatenate([[0], pdf.amount.cumsum().values])
    starts = np.searchsorted(times, times - np.timedelta64(7, "D"))
    return pd.DataFrame({"id": pdf.id, "before": running[1:] - running[starts]})


@case("mapInArrow", "id long: id; net double: amount discount; status string: status", "shipping")
def arrow_net(batches):
    for batch in batches:
        table = pa.Table.from_batches([batch]).filter(pc.field("shipping") >= 0)
        table = table.append_column("net", pc.subtract(table["amount"], pc.fill_null(table["discount"], 0.0)))
        table = table.set_column(table.schema.get_field_index("status"), "status", pc.utf8_upper(table["status"]))
        yield from table.select(["id", "net", "status"]).to_batches()


@case("mapInArrow", "id long: id; p double: amount shipping")
def arrow_scored(batches):
    schema = pa.schema([pa.field("id", pa.int64()), pa.field("p", pa.float64())])
    for batch in batches:
        x = np.stack([batch.column(name).to_numpy(zero_copy_only=False) for name in MONEY[:2]], axis=1)
        yield pa.RecordBatch.from_arrays([batch.column("id"), pa.array(MODEL.predict_proba(x)[:, 1])], schema=schema)


@case("mapInArrow", "id long: id; key string: customer_id status; amount double: amount")
def arrow_hashed(batches):
    for batch in batches:
        data = batch.to_pydict()
        keys = [hashlib.sha1(f"{c}|{s}".encode()).hexdigest() for c, s in zip(data["customer_id"], data["status"])]
        yield pa.RecordBatch.from_pydict({"id": data["id"], "key": keys, "amount": data["amount"]})


@case("mapInArrow", "status string: status; total double: amount; fee double: shipping")
def arrow_totals(batches):
    table = pa.Table.from_batches(list(batches))
    totals = table.group_by(["status"]).aggregate([("amount", "sum"), ("shipping", "mean")])
    yield from (
        totals.select(["status", "amount_sum", "shipping_mean"]).rename_columns(["status", "total", "fee"]).to_batches()
    )


@case("cogrouped", "order_id long: id; domain string: c.email; share double: amount; city string: c.address")
def enriched(orders, people):
    if orders.empty or people.empty:
        return pd.DataFrame(columns=["order_id", "domain", "share", "city"])
    both = orders.merge(people, left_on="customer_id", right_on="id", suffixes=("", "_person"))
    both["domain"] = both.email.str.split("@").str[-1]
    both["share"] = both.amount / both.amount.sum()
    both["city"] = both.address.apply(lambda a: a["city"] if a else None)
    return both.rename(columns={"id": "order_id"})[["order_id", "domain", "share", "city"]]


@case(
    "cogrouped",
    "id long: customer_id c.id; name string: c.name; spent double: amount; vip boolean: amount c.tags",
    "status",
)
def customer_card(key, orders, people):
    person = people.iloc[0].to_dict() if len(people) else {}
    spent = orders.loc[orders.status == "paid", "amount"].sum()
    card = dict(id=key[0], name=person.get("name", "unknown"), spent=spent)
    card["vip"] = spent > 100 or "vip" in list(person.get("tags", []))
    return pd.DataFrame([card])


@case("cogrouped", "id long: id; tax double: amount c.country; contact string: c.email c.name")
def taxed(orders, people):
    lookup = people.set_index("id")
    orders["country"] = orders.customer_id.map(lookup["country"])
    orders["tax"] = orders.amount * orders.country.map({"DE": 0.19, "FR": 0.2}).fillna(0)
    contacts = dict(zip(people.id, people.email.fillna(people.name)))
    orders["contact"] = [contacts.get(each) for each in orders.customer_id]
    return orders[["id", "tax", "contact"]]


@case("rdd", "customer long: customer_id; orders long:; spent double: amount; last string: ordered_at")
def summaries(orders, customers):
    def merge(a, b):
        return a._replace(orders=a.orders + b.orders, spent=a.spent + b.spent, last=max(a.last, b.last))

    return (
        orders.map(lambda r: (r.customer_id, Summary(r.customer_id, 1, r.amount, r.ordered_at)))
        .reduceByKey(merge)
        .values()
    )


@case("rdd", "customer long: customer_id; amount double: amount; shipping double: shipping")
def summed_by_zip(orders, customers):
    pairs = orders.map(lambda r: (r["customer_id"], (r["amount"], r["shipping"])))
    return pairs.reduceByKey(lambda a, b: tuple(map(sum, zip(a, b)))).map(lambda kv: (kv[0], *kv[1]))


@case("rdd", "customer long: customer_id; amount double: amount; discount double: discount")
def mean_vectors(orders, customers):
    pairs = orders.map(lambda r: (r.customer_id, (np.array([r.amount, r.discount]), 1)))
    means = pairs.reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1])).mapValues(lambda v: (v[0] / v[1]).tolist())
    return means.map(lambda kv: [kv[0]] + kv[1])


@case("rdd", "customer long: customer_id; start string: ordered_at; size long:; value double: amount")
def rdd_sessions(orders, customers):
    def split(events):
        current = []
        for event in sorted(events, key=lambda e: e.ordered_at):
            if current and event.ordered_at[:10] != current[-1].ordered_at[:10]:
                yield current
                current = []
            current.append(event)
        if current:
            yield current

    visits = orders.groupBy(lambda r: r.customer_id).flatMapValues(split)
    return visits.map(
        lambda kv: Row(customer=kv[0], start=kv[1][0].ordered_at, size=len(kv[1]), value=sum(e.amount for e in kv[1]))
    )


@case("rdd", "country string: c.country; month string: ordered_at; revenue double: amount shipping", "customer_id c.id")
def revenue(orders, customers):
    joined = orders.keyBy(lambda r: r.customer_id).join(customers.map(lambda c: (c.id, c.country)))
    keyed = joined.values().map(lambda p: ((p[1], p[0].ordered_at[:7]), p[0].amount + p[0].shipping))
    return keyed.foldByKey(0.0, lambda a, b: a + b).map(lambda kv: kv[0] + (kv[1],))


@case("rdd", "id long: c.id; email string: c.email; first string: c.name; zip string: c.address")
def masked(orders, customers):
    def scrub(row):
        record = row.asDict(recursive=True)
        record["email"] = re.sub(r"^[^@]+", "***", record["email"] or "")
        record["first"], *_ = (record.pop("name") or "?").split()
        record["zip"] = (record.get("address") or {}).get("zip")
        return Row(**{name: record[name] for name in ("id", "email", "first", "zip")})

    return customers.map(scrub)


@case("rdd", "customer long: customer_id; favourite string: status; entropy double: status; best long: id", "amount")
def habits(orders, customers):
    def describe(item):
        customer, rows = item
        rows = list(rows)
        counts = Counter(r.status for r in rows)
        entropy = -sum(n / len(rows) * math.log(n / len(rows)) for n in counts.values())
        return customer, counts.most_common(1)[0][0], entropy, max(rows, key=lambda r: r.amount).id

    return orders.map(lambda r: (r.customer_id, r)).groupByKey().map(describe)


@case("rdd", "status string: status; amount double: amount; shipping double: shipping")
def partition_totals(orders, customers):
    def totals(rows):
        sums = defaultdict(lambda: [0.0, 0.0])
        for r in rows:
            entry = sums[r.status]
            entry[0] += r.amount
            entry[1] += r.shipping
        return ((status, a, s) for status, (a, s) in sums.items())

    return orders.mapPartitions(totals)


@case("rdd", "id long: id; p double: amount shipping; payload string: status discount")
def batch_scored(orders, customers):
    def predict(rows):
        while chunk := list(itertools.islice(rows, 100)):
            probabilities = MODEL.predict_proba([[r.amount, r.shipping] for r in chunk])
            for r, (_, p) in zip(chunk, probabilities):
                yield {"id": r.id, "p": float(p), "payload": json.dumps({"s": r.status, "d": r.discount})}

    return orders.mapPartitions(predict)


@case("rdd", "customer long: customer_id; id long: id; amount double: amount; rank long:")
def top_two(orders, customers):
    tops = orders.map(lambda r: (r.customer_id, (r.amount, r.id))).aggregateByKey(
        [], lambda top, each: sorted([*top, each], reverse=True)[:2], lambda a, b: sorted(a + b, reverse=True)[:2]
    )
    return tops.flatMap(lambda kv: [(kv[0], i, a, n) for n, (a, i) in enumerate(kv[1], 1)])


@case("rdd", "customer long: customer_id; status string: status; total double: amount")
def joined_key(orders, customers):
    totals = orders.map(lambda r: (f"{r.customer_id}|{r.status}", r.amount)).reduceByKey(lambda a, b: a + b)
    return totals.map(lambda kv: (int(kv[0].split("|")[0]), kv[0].split("|")[1], kv[1]))


@case("rdd", "id long: c.id customer_id; name string: c.name; spent double: amount")
def rdd_cogrouped(orders, customers):
    def card(item):
        key, (people, bought) = item
        person = next(iter(people), None)
        return key, person.name if person else None, float(np.sum([o.amount for o in bought]))

    return customers.keyBy(lambda c: c.id).cogroup(orders.keyBy(lambda o: o.customer_id)).map(card)
