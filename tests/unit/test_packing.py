"""What becomes of an event on its way to the journal: its sender's limits, and a plan that is past a limit."""

import asyncio
import gzip
import json
from pathlib import Path

import pytest

from collector.journal import format, packing
from collector.journal.packing import Packer, whole
from collector.journal.reader import JournalReader
from collector.journal.writer import JournalWriter
from model.errors import InvalidError, TooLargeError

EVENT = {"eventTime": "2026-03-01T00:00:00Z", "run": {"runId": "r"}, "job": {"namespace": "n", "name": "j"}}
TEXT = json.dumps(EVENT)
PLANS = {
    "deep": "[" * 197 + "]" * 197,
    "deeper than a decoder goes": '[{"a]":' * 50_000 + '"\\\\"' + "}]" * 50_000,
    "wide": json.dumps([{"class": '}]"'}] * 150_000),
}


def packer():
    return Packer(max_nesting=200, max_values=250_000)


def stored(body, sender=()):
    return json.loads(whole(packer().pack(body if isinstance(body, bytes) else body.encode(), sender).piece))


def with_plan(plan, **facets):
    run = {"runId": "r", "facets": {"spark.logicalPlan": {"_producer": "p", "plan": "PLAN"}, "z": {"a": 1}, **facets}}
    return json.dumps(EVENT | {"run": run}, indent=1).replace('"PLAN"', plan)


@pytest.mark.parametrize(
    "body",
    [
        TEXT,
        TEXT[:-1] + ', "upriverSender": ["*"]}',
        TEXT[:-1] + ', "upriverSender": null, "upriver\\u0053ender": []}',
        TEXT[:-1] + ', "upriverSender": [], "score": NaN}',
        TEXT[:-1] + ', "upriverSender": [], "half": "\\ud83d"}',
        TEXT.encode("utf-16-le"),
        TEXT.encode("utf-8-sig"),
    ],
)
def test_a_limited_sender_is_stamped_whatever_it_sends_and_the_stamp_travels(body):
    kept = stored(body, ["s3://b*", "n"])
    assert kept["upriverSender"] == ["n", "s3://b*"]
    assert stored(json.dumps(kept)) == kept


def test_a_stamp_neither_mends_a_cut_body_nor_marks_other_senders():
    with pytest.raises(InvalidError, match="not JSON"):
        stored(TEXT[:-1], ["n"])
    assert stored(TEXT) == EVENT


@pytest.mark.parametrize("plan", PLANS)
def test_a_plan_past_a_limit_costs_only_itself(plan):
    facets = stored(with_plan(PLANS[plan]))["run"]["facets"]
    assert (facets["z"], list(facets["spark.logicalPlan"])) == ({"a": 1}, ["_producer", "upriverOmitted"])
    assert ("max_values" if plan == "wide" else "max_nesting") in facets["spark.logicalPlan"]["upriverOmitted"]


@pytest.mark.parametrize("plan", PLANS)
def test_in_a_batch_the_other_plans_stay(plan):
    fitting = "[" * 195 + "]" * 195
    events = packer().split(f"[{with_plan(fitting)}, {with_plan(PLANS[plan])}, {with_plan(fitting)}]".encode())
    assert ["plan" in stored(bytes(e))["run"]["facets"]["spark.logicalPlan"] for e in events] == [True, False, True]


@pytest.mark.parametrize(
    "body", [with_plan("[]", other=json.loads("[" * 250 + "]" * 250)), with_plan("[" * 5000)], ids=["other", "cut off"]
)
def test_what_is_past_a_limit_without_its_plan_is_refused(body):
    with pytest.raises(TooLargeError, match="max_nesting"):
        stored(body)


def test_sparks_event_for_thirty_nested_caches_keeps_its_lineage():
    body = gzip.decompress((Path(__file__).parents[1] / "data" / "nested-caches.json.gz").read_bytes())
    sent, kept = json.loads(body), json.loads(whole(Packer(max_nesting=150, max_values=10**6).pack(body).piece))
    assert "max_nesting" in kept["run"]["facets"]["spark.logicalPlan"]["upriverOmitted"]
    assert (kept["inputs"], kept["outputs"]) == (sent["inputs"], sent["outputs"])


@pytest.mark.parametrize("note", ["short", "long " * 300, "half a pair: \ud83d"])
def test_secrets_that_an_earlier_release_stored_are_not_read(note, tmp_path, monkeypatch):
    job = EVENT["job"] | {"facets": {"sql": {"query": f"ALTER ROLE etl PASSWORD E'hunter2' -- {note}"}}}
    run = {"runId": "r", "facets": {"env": {"DBPASS": "hunter2", "note": note}}}
    body = json.dumps(EVENT | {"job": job, "run": run, "producer": "https://etl:hunter2@git.example"}).encode()
    with monkeypatch.context() as earlier:
        earlier.setattr(packing, "redact", lambda value: value)
        packed = packer().pack(body)
    assert b"hunter2" in whole(packed.piece)

    async def store(event):
        await (writer := JournalWriter(tmp_path / "journal.db")).append([event])
        await writer.close()

    # The earlier release comes back for a while, between two spells of this one.
    asyncio.run(store(packer().pack(TEXT.encode())))
    with monkeypatch.context() as earlier:
        earlier.setattr(format, "note_redacted", lambda *_: None)
        asyncio.run(store(packed))
    asyncio.run(store(packer().pack(TEXT.replace('"r"', '"later"').encode())))
    with JournalReader(tmp_path / "journal.db") as journal:
        entry = journal.by_id(packed.id)
    assert json.loads(entry.body) == stored(body)
    assert b"hunter2" not in entry.body


def test_a_plan_that_was_seen_before_is_stored_as_a_new_one_is():
    plan = json.dumps([{"class": "Scan", "options": {"password": "hunter2"}}] * 50)
    bodies = [with_plan(plan, a={"text": "x" * size}).encode() for size in (1, 2000)]
    warm = packer()
    assert [warm.pack(body).piece for body in bodies] == [packer().pack(body).piece for body in bodies]
    assert whole(warm.pack(bodies[1]).piece) == json.dumps(stored(bodies[1]), separators=(",", ":")).encode()
    assert stored(bodies[1])["run"]["facets"]["spark.logicalPlan"]["plan"][0]["options"] == {"password": "***"}
