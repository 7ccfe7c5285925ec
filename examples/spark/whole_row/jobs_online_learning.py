"""Functions as jobs have them, for online learning and much else. They are only read, and need no libraries."""

# They are written as people write jobs, whatever a linter says.
# ruff: noqa: B905, C408, E501, RUF005

import json
import operator
import statistics

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from labels import case
from pyspark.sql import Row

MONEY = ["amount", "shipping", "discount"]


@case("mapInPandas", "id long: id; before double: amount shipping discount; fee double: shipping")
def online(it):
    from sklearn.linear_model import SGDRegressor
    from sklearn.preprocessing import StandardScaler

    m, scaler = (SGDRegressor(), StandardScaler())
    for pdf in it:
        x = scaler.partial_fit(pdf[["shipping", "discount"]]).transform(pdf[["shipping", "discount"]])
        m.partial_fit(x, pdf.amount)
        yield pd.DataFrame({"id": pdf.id, "before": m.predict(x), "fee": x[:, 0]})


@case(
    "grouped", "customer_id long: customer_id; name string:; score double: amount shipping; mean_fee double: shipping"
)
def model_choice(key, pdf):
    from sklearn.linear_model import LinearRegression, SGDRegressor
    from sklearn.model_selection import cross_val_score

    scores = {
        n: cross_val_score(m, pdf[["shipping"]], pdf.amount, cv=2).mean()
        for n, m in [("ols", LinearRegression()), ("sgd", SGDRegressor())]
    }
    best = max(scores, key=scores.get)
    return pd.DataFrame([dict(customer_id=key[0], name=best, score=scores[best], mean_fee=pdf.shipping.mean())])


@case("grouped", "id long: id; forecast double: amount; scaled_fee double: shipping")
def inverse_scaled(pdf):
    from sklearn.preprocessing import MinMaxScaler

    s = MinMaxScaler()
    y = s.fit_transform(pdf[["amount"]]).ravel()
    pdf["forecast"] = s.inverse_transform(np.roll(y, 1).reshape(-1, 1))[:, 0]
    pdf["scaled_fee"] = s.fit_transform(pdf.shipping.to_frame()).flatten()
    return pdf[["id", "forecast", "scaled_fee"]]


@case("grouped", "id long: id; why string: amount shipping; contribution double: amount; total double: amount shipping")
def explained(pdf):
    parts = pdf[["amount", "shipping"]] * pd.Series({"amount": 0.1, "shipping": -2.0})
    return pdf[["id"]].assign(why=parts.abs().idxmax(axis=1), contribution=parts.amount, total=parts.sum(axis=1))


@case("grouped", "id long: id; woe double: status; band string: amount")
def weight_of_evidence(pdf):
    pdf["band"] = pd.cut(pdf.amount, 2).astype(str)
    pdf["bad"] = pdf.status == "cancelled"
    t = pdf.groupby("band").bad.agg(bad="sum", n="size")
    t["woe"] = np.log((t.bad + 0.5) / (t.n - t.bad + 0.5))
    return pdf.merge(t[["woe"]], left_on="band", right_index=True)[["id", "woe", "band"]]


@case("grouped", "id long: id; next_status string: status; next_amount double: amount; wait double: ordered_at")
def leads(pdf):
    pdf = pdf.sort_values("ordered_at")
    nxt = pdf.shift(-1).add_prefix("next_")
    pdf = pdf.join(nxt)
    pdf["wait"] = (pd.to_datetime(pdf.next_ordered_at) - pd.to_datetime(pdf.ordered_at)).dt.seconds
    return pdf[["id", "next_status", "next_amount", "wait"]]


@case("grouped", "id long: id; state string:; entered string: ordered_at; spent double: amount", "status")
def state_machine(pdf):
    state, entered, spent = ("idle", None, 0)
    cols = {"id": [], "state": [], "entered": [], "spent": []}
    for i, s, t, a in zip(*(pdf[c] for c in ["id", "status", "ordered_at", "amount"])):
        if state == "idle" and s == "paid":
            state, entered = ("active", t)
        elif s == "cancelled":
            state, spent = ("idle", 0)
        spent += a
        for k, v in zip(cols, (i, state, entered, spent)):
            cols[k].append(v)
    return pd.DataFrame.from_dict(cols)


@case(
    "grouped",
    "customer_id long: customer_id; first_amount double: amount; last_status string: status; delta double: shipping",
)
def ends(pdf):
    s = pdf.sort_values("ordered_at")
    first, last = (s.head(1).to_dict("records")[0], s.tail(1).squeeze())
    d = s[MONEY].iloc[-1] - s[MONEY].iloc[0]
    return pd.DataFrame(
        {
            "customer_id": first["customer_id"],
            "first_amount": first["amount"],
            "last_status": last["status"],
            "delta": d["shipping"],
        },
        index=[0],
    )


@case("grouped", "id long: id; amount double: amount; shipping double: shipping", "discount")
def iterative_trim(pdf):
    while True:
        z = (pdf.discount - pdf.discount.mean()).abs() / (pdf.discount.std() or 1)
        if len(pdf) < 3 or z.max() < 3:
            break
        pdf = pdf.drop(z.idxmax())
    return pdf[["id", "amount", "shipping"]].interpolate(limit_direction="both")


@case("grouped", "status string: status; amount double: amount; shipping double: shipping")
def with_total_row(pdf):
    t = pdf.groupby("status")[["amount", "shipping"]].sum()
    t.loc["all"] = t.sum()
    return t.reset_index()


@case("grouped", "status string: status; amount double: amount; discount double: discount")
def two_value_pivot(pdf):
    return pd.pivot_table(
        pdf, index="status", values=["amount", "discount"], aggfunc={"amount": "sum", "discount": "mean"}
    ).reset_index()


@case("grouped", "id long: id; est double: amount; vel double: amount; fee double: shipping")
def kalman(pdf):
    x, out = (np.zeros(2), [])
    f = np.array([[1, 1], [0, 1]])
    for z in pdf.amount:
        x = f @ x
        x = x + np.array([0.5, 0.1]) * (z - x[0])
        out.append(x.copy())
    est, vel = np.array(out).T
    return pd.DataFrame({"id": pdf.id, "est": est, "vel": vel, "fee": pdf.shipping.expanding().median()})


@case("grouped", "id long: id; a double: amount; s double: shipping")
def split_halves(pdf):
    left, right = np.hsplit(pdf[["amount", "shipping"]].values, 2)
    return pd.DataFrame({"id": pdf.id, "a": left.ravel(), "s": right.ravel()})


@case("grouped", "id long: id; allocated double: amount shipping; position long:", "discount")
def allocation(pdf):
    budget, got = (pdf.shipping.sum(), {})
    for idx, r in pdf.sort_values("discount").iterrows():
        got[idx] = min(budget, r.amount)
        budget -= got[idx]
    pdf["allocated"] = pd.Series(got)
    pdf["position"] = pdf.groupby("status").cumcount()
    return pdf[["id", "allocated", "position"]]


@case(
    "mapInPandas",
    "id long: id; amount double: amount; shipping double: shipping; amount_missing boolean: amount; nulls long: amount shipping discount",
)
def null_flags(it):
    for pdf in it:
        flags = pdf[MONEY].isnull()
        pdf["nulls"] = flags.sum(1)
        pdf = pd.concat([pdf, flags.rename(columns="{}_missing".format)], axis=1)
        pdf.fillna(value=dict.fromkeys(MONEY, 0), inplace=True)
        yield pdf[["id", "amount", "shipping", "amount_missing", "nulls"]]


@case("mapInPandas", "id long: id; year long: ordered_at; week long: ordered_at; due string: ordered_at shipping")
def dates(it):
    for pdf in it:
        ts = pd.to_datetime(pdf["ordered_at"], utc=True).dt.tz_convert("Europe/Berlin")
        pdf[["year", "week"]] = ts.dt.isocalendar()[["year", "week"]]
        pdf["due"] = (ts + pd.to_timedelta(pdf.shipping, unit="D")).dt.strftime("%F")
        yield pdf[["id", "year", "week", "due"]]


@case("mapInPandas", "id long: id; amount double: amount; problem string: status")
def quarantine(it):
    for pdf in it:
        ok = pdf.status.isin(["paid", "new"])
        good, bad = (pdf[ok].assign(problem=None), pdf[~ok].copy())
        bad["problem"] = "unknown status " + bad.status
        for part in (good, bad):
            if len(part):
                yield part[["id", "amount", "problem"]]


@case("mapInPandas", "id long: id; n long: status; score double: status; fee double: shipping")
def sentiment(it):

    def pipeline(texts):
        return [{"label": len(t), "score": t.count("a") / 9} for t in texts]

    for pdf in it:
        res = []
        for _, chunk in pdf.groupby(np.arange(len(pdf)) // 32):
            res += pipeline(chunk.status.tolist())
        r = pd.DataFrame.from_records(res).rename(columns={"label": "n"})
        r["id"], r["fee"] = (pdf.id.values, pdf.shipping.values)
        yield r


@case("mapInArrow", "id long: id; amount double: amount; status string: status; month string: ordered_at")
def arrow_via_pandas(it):
    for b in it:
        df = b.select(["id", "amount", "status", "ordered_at"]).to_pandas()
        df["month"] = df.pop("ordered_at").str.slice(0, 7)
        yield from pa.Table.from_pandas(df.query("amount > 0"), preserve_index=False).to_batches()


@case("mapInArrow", "id long: id; part string: status; amount double: amount")
def arrow_explode(it):
    for b in it:
        parts = pc.split_pattern(b["status"], "_")
        idx = pc.list_parent_indices(parts)
        yield pa.RecordBatch.from_arrays(
            [pc.take(b["id"], idx), pc.list_flatten(parts), b["amount"].take(idx)], ["id", "part", "amount"]
        )


@case("cogrouped", "id long: id; city string: c.address; zip string: c.address; net double: amount discount")
def addresses(orders, people):
    people = pd.concat([people.drop(columns="address"), people.address.apply(pd.Series)], axis=1)
    m = orders.merge(people[["id", "city", "zip"]].rename(columns={"id": "customer_id"}), on="customer_id", how="left")
    m["net"] = m.amount - m.discount
    return m[["id", "city", "zip", "net"]]


@case("cogrouped", "id long: id; name string: c.name; domain string: c.email; fee double: shipping")
def lookups(orders, people):
    index = {p.id: p for p in people.itertuples()}
    rows = []
    for o in orders.itertuples():
        p = index.get(o.customer_id)
        if p is None:
            continue
        _, _, domain = p.email.partition("@")
        rows.append((o.id, p.name, domain, o.shipping))
    return pd.DataFrame(rows, columns=["id", "name", "domain", "fee"])


@case("rdd", "customer long: customer_id; status string: status; top double: amount")
def argmax_status(o, c):
    return (
        o.map(lambda r: ((r.customer_id, r.status), r.amount))
        .reduceByKey(operator.add)
        .map(lambda kv: (kv[0][0], (kv[1], kv[0][1])))
        .reduceByKey(max)
        .map(lambda kv: (kv[0], kv[1][1], kv[1][0]))
    )


@case("rdd", "id long: id customer_id; n long:; total double: amount")
def both_roles(o, c):
    return (
        o.flatMap(lambda r: [(r.id, (1, 0.0)), (r.customer_id, (0, r.amount))])
        .reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))
        .map(lambda kv: (kv[0], *kv[1]))
    )


@case("rdd", "id long: c.id; name string: c.name; spent double: amount; new boolean:")
def right_outer(o, c):

    def row(kv):
        key, (spent, person) = kv
        return Row(id=key, name=person["name"], spent=spent if spent is not None else 0.0, new=True)

    return (
        o.map(lambda r: (r.customer_id, r.amount))
        .foldByKey(0, operator.add)
        .rightOuterJoin(c.keyBy(lambda r: r.id))
        .map(row)
    )


@case("rdd", "id long: id; amount double: amount; status string: status")
def reservoir(o, c):

    def f(rows):
        import random

        kept = []
        for n, r in enumerate(rows):
            if n < 5:
                kept.append(r)
            elif (j := random.randint(0, n)) < 5:
                kept[j] = r
        return iter(kept)

    return o.mapPartitions(f).map(lambda r: r[:1] + (r.amount, r[-2]))


@case("rdd", "customer long: customer_id; a double: amount; s double: shipping")
def column_means(o, c):
    return (
        o.map(lambda r: (r.customer_id, (r.amount, r.shipping)))
        .groupByKey()
        .map(lambda kv: [kv[0]] + [statistics.fmean(col) for col in zip(*kv[1])])
    )


@case("rdd", "id long: id; key string: status; amount double: amount")
def through_json(o, c):
    return (
        o.map(lambda r: json.dumps({"order": {"id": r.id, "amount": r.amount}, "key": r.status}))
        .map(json.loads)
        .map(lambda d: (d["order"]["id"], d["key"], d["order"].get("amount", 0)))
    )


@case("rdd", "customer long: customer_id; day string: ordered_at; a double: amount; d double: discount")
def nested_days(o, c):

    def f(kv):
        days = {}
        for r in kv[1]:
            d = days.setdefault(r.ordered_at[:10], dict(a=0, d=0))
            d["a"] += r.amount
            d["d"] += r.discount
        return [dict(customer=kv[0], day=k, **v) for k, v in sorted(days.items())]

    return o.groupBy(lambda r: r.customer_id).flatMap(f)
