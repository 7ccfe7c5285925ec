"""The consumer and the gateway, against a real broker."""

import json
import random
import resource
import sqlite3
from contextlib import ExitStack, closing
from uuid import uuid4

import psutil
import pytest
import zstandard
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.transport.kafka import KafkaConfig, KafkaTransport

from collector.auth.tokens import Tokens
from collector.journal import format
from model.events import edits
from tests.support.broker import PASSWORD, USER, Broker
from tests.support.collector import Collector, eventually, upriver
from tests.support.load import Load, events_of, stored_ids
from tests.support.neo4j import Cypher, differences
from tests.support.receiver import failure, receiver

pytestmark = pytest.mark.slow

DAY = events_of(range(1))
PLACE = edits.Place("s3://lake", "warehouse/layer1.db/table_0")
EDIT = edits.as_event(edits.Edit(action="setTag", author="a", reason="r", target=PLACE, key="pii"), PLACE, 10**15)


@pytest.fixture(scope="module")
def one_broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("kafka"))
    yield broker
    broker.kill()


@pytest.fixture
def broker(one_broker):
    one_broker.start()
    return one_broker


@pytest.fixture
def topic(broker):
    broker.create_topic(name := f"lineage-{uuid4().hex[:8]}")
    return name


@pytest.fixture
def start_consumer(start_collector, broker, topic):
    return lambda folder="data", **flags: start_collector(
        folder, **{"kafka": broker.address, "kafka_topic": topic} | flags
    )


@pytest.fixture
def start_gateway(broker, topic, tmp_path):
    flags = {"role": "gateway", "kafka": broker.address, "kafka_topic": topic}
    with ExitStack() as stack:
        yield lambda **more: stack.enter_context(Collector(tmp_path / "gateway", **flags | more))


def caught_up(collector):
    eventually(lambda: collector.get("/status", wait=60)["kafka"]["lag"] == 0, "the topic to be consumed")
    return collector.settle()


def readiness(collector):
    return collector.http.get(f"{collector.url}/readyz")


def metric(collector, name):
    lines = collector.http.get(f"{collector.url}/metrics").text.splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith(f"{name} "))


def padded(event, size):
    return event | {"producer": random.Random(size).randbytes(size // 2).hex()}


def test_the_python_clients_kafka_transport_is_consumed(start_consumer, broker, topic):
    config = KafkaConfig(config={"bootstrap.servers": broker.address}, topic=topic)
    client, run = OpenLineageClient(transport=KafkaTransport(config)), Run(runId=str(uuid4()))
    datasets = {"inputs": [InputDataset("s3://lake", "orders")], "outputs": [OutputDataset("s3://lake", "revenue")]}

    def report(state, time):
        client.emit(RunEvent(eventType=state, eventTime=time, run=run, job=Job("shop", "sum"), **datasets))

    report(RunState.START, "2026-03-01T10:00:00Z")
    collector = start_consumer()
    report(RunState.COMPLETE, "2026-03-01T10:05:00Z")

    status = caught_up(collector)
    assert (status["events"], status["kafka"]) == (2, {"topic": topic, "lag": 0})
    assert collector.get(f"/runs/{run.runId}")["state"] == "COMPLETED"
    [edge] = collector.get("/graph", namespace="s3://lake", name="revenue")["edges"]
    assert (edge["source"]["name"], edge["runId"]) == ("orders", run.runId)
    assert metric(collector, "upriver_events_taken_total") == 2
    assert metric(collector, "upriver_kafka_lag_records") == 0
    assert readiness(collector).status_code == 200
    eventually(lambda: broker.committed("upriver", topic) == 2, "the group's offsets")


def test_bad_records_are_set_aside_with_their_reasons(start_consumer, broker, topic):
    cut_short = b'{"url": "jdbc:postgresql://etl:hunter2@db/shop", "password": "hunter3", "x": "' + b"x" * 20_000
    records = [DAY[0], cut_short, None, {"job": {"name": "timeless"}}, EDIT, b"", padded(DAY[1], 60_000), DAY[2]]
    broker.publish(topic, records, partition=0)
    collector = start_consumer(max_body_bytes=50_000)

    status = caught_up(collector)
    assert (status["events"], status["setAside"]) == (2, 5)
    assert {item["id"]: item["reason"].split(":")[0] for item in status["setAsideLatest"]} == {
        f"{topic}/0@1": "the body is not JSON",
        f"{topic}/0@3": "eventTime is missing or is not an ISO 8601 time",
        f"{topic}/0@4": "an event that carries an edit needs the admin role",
        f"{topic}/0@5": "the body is not JSON",
        f"{topic}/0@6": "the record is larger than 50000 bytes (`max_body_bytes`)",
    }
    assert collector.get("/edits")["items"] == []
    with closing(sqlite3.connect(collector.data / format.FILE)) as db:
        [(packed,)] = db.execute("SELECT text FROM refused WHERE place = ?", (f"{topic}/0@1",))
        kept = zstandard.ZstdDecompressor(format.phrases(db)).decompress(packed)
    assert kept.startswith(b'{"url": "jdbc:postgresql://db/shop"')
    assert b"hunter" not in kept
    assert len(kept) == 4096


def test_only_committed_transactions_are_consumed_and_their_markers_are_no_lag(start_consumer, broker, topic):
    collector, producer = start_consumer(), broker.producer(**{"transactional.id": topic})
    producer.init_transactions()
    for events, end in ((DAY[:6], producer.commit_transaction), (DAY[6:12], producer.abort_transaction)):
        producer.begin_transaction()
        for event in events:
            producer.produce(topic, json.dumps(event).encode(), partition=0)
        producer.flush()
        end()

    eventually(lambda: broker.committed("upriver", topic) == 14, "both markers to be passed")
    status = caught_up(collector)
    assert (status["events"], status["setAside"]) == (6, 0)


def test_a_topic_may_appear_grow_and_be_made_again(start_consumer, broker):
    name = f"late-{uuid4().hex[:8]}"
    collector = start_consumer(kafka_topic=name)
    assert caught_up(collector)["events"] == 0
    assert f"has no topic {name} yet" in collector.log

    broker.create_topic(name, partitions=1)
    broker.publish(name, DAY[:10])
    assert caught_up(collector)["events"] == 10

    broker.add_partitions(name, 2)
    broker.publish(name, DAY[10:20], partition=1)
    assert caught_up(collector)["events"] == 20

    broker.delete_topic(name)
    broker.create_topic(name, partitions=2)
    broker.publish(name, DAY[20:25], partition=0)
    assert caught_up(collector)["events"] == 25

    # Made again behind its back, and already longer than the old one: the old offsets would be in range.
    collector.stop()
    broker.delete_topic(name)
    broker.create_topic(name, partitions=1)
    broker.publish(name, DAY[25:])
    assert caught_up(collector.start())["events"] == 90


def test_offsets_out_of_range_start_from_what_the_topic_still_has(start_consumer, broker, topic):
    broker.publish(topic, DAY[:10], partition=0)
    collector = start_consumer()
    caught_up(collector)
    collector.stop()
    broker.publish(topic, DAY[10:30], partition=0)
    broker.delete_records(topic, 0, before=25)
    broker.publish(topic, DAY[30:40], partition=1)
    # As if the broker had lost the end of this partition.
    with closing(sqlite3.connect(collector.data / format.FILE)) as db, db:
        db.execute("INSERT OR REPLACE INTO offsets SELECT topic, 1, 500 FROM offsets WHERE partition = 0")

    assert caught_up(collector.start())["events"] == 25
    assert f"Kafka deleted 15 records of {topic}/0 unread" in collector.log


def test_an_empty_folder_and_a_restored_backup_replay_to_the_same_graph(
    start_consumer, broker, topic, cypher, tmp_path
):
    broker.publish(topic, DAY)
    first = start_consumer("first")
    caught_up(first)
    assert upriver("backup", tmp_path / "backup.tgz", "--data", first.data).returncode == 0
    broker.publish(topic, events_of(range(1, 3)))
    caught_up(first)
    expected = cypher.whole_graph()
    eventually(lambda: broker.committed("upriver", topic) == 270, "the group's offsets")
    first.stop()
    assert upriver("restore", tmp_path / "backup.tgz", "--data", tmp_path / "restored").returncode == 0

    for folder, consumed in (("empty", 270), ("restored", 180)):
        cypher("MATCH (r:Run) DETACH DELETE r")
        collector = start_consumer(folder)
        assert caught_up(collector)["events"] == 270
        assert metric(collector, "upriver_events_taken_total") == consumed
        assert metric(collector, "upriver_events_duplicate_total") == 0
        assert differences(expected, cypher.whole_graph()) == []
        collector.stop()


def test_a_standby_has_all_that_the_other_had_and_repeats_no_webhook(start_consumer, broker, topic, cypher, tmp_path):
    def edit(collector, key):
        tag = {"action": "setTag", "target": {"namespace": PLACE.namespace, "name": PLACE.name}, "key": key}
        return collector.http.post("/edits", json=tag | {"reason": "it is"})

    failed = []
    with receiver() as (webhooks, told):
        broker.publish(topic, DAY)
        caught_up(first := start_consumer("first"))
        assert edit(first, "older than the topic").status_code == 200
        first.stop()
        shared = {"kafka": broker.address, "kafka_topic": topic, "kafka_edits_topic": f"{topic}-edits"}
        first = start_consumer("first", **shared, webhooks=webhooks)
        eventually(lambda: f"Kafka has no topic {topic}-edits" in readiness(first).text, "the missing topic to show")
        broker.create_topic(f"{topic}-edits", partitions=1)
        broker.publish(topic, [failure(failed)])
        eventually(lambda: told == failed and readiness(first).status_code == 200, "the first to have its turn")

        with (
            Collector(tmp_path / "standby", **shared, webhooks=webhooks) as standby,
            closing(Cypher.of(standby)) as own,
        ):
            eventually(lambda: readiness(standby).status_code == 200, "the standby to be ready")
            posted = events_of(range(1, 2))
            assert [first.post("/lineage", posted[0])["duplicate"] for _ in range(2)] == [False, True]
            first.post("/lineage/batch", posted)
            broker.publish(topic, [*events_of(range(2, 3)), EDIT, failure(failed)])
            assert (edit(first, "here").status_code, edit(standby, "there").status_code) == (200, 200)
            eventually(lambda: sum(each.value() is None for each in broker.records(f"{topic}-edits")) == 2, "receipts")
            assert caught_up(first)["events"] == caught_up(standby)["events"] == 275
            assert differences(cypher.whole_graph(), own.whole_graph()) == []
            expected = first.get("/edits")

            first.kill()
            assert (readiness(standby).status_code, standby.get("/edits")) == (200, expected)
            assert len(expected["items"]) == 3
            broker.publish(topic, [failure(failed)])
            eventually(lambda: failed[-1] in told, "the standby to take its turn")
            assert told == failed

            # An edit that the other would never get is not made.
            broker.kill()
            assert (edit(standby, "lost").status_code, standby.get("/edits")) == (503, expected)
        assert "Traceback" not in first.log + standby.log


def test_consuming_waits_for_room_on_a_full_disk(start_consumer, broker, topic):
    broker.publish(topic, DAY)
    collector = start_consumer()
    caught_up(collector)
    process = psutil.Process(collector.process.pid)
    process.rlimit(resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
    broker.publish(topic, events_of(range(1, 6)))

    eventually(lambda: "has paused: the journal cannot be written" in readiness(collector).text, "the journal to fail")
    status = collector.get("/status")
    assert (status["events"], status["kafka"]["lag"]) == (90, 450)
    assert metric(collector, "upriver_kafka_lag_records") == 450

    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert caught_up(collector)["events"] == 540
    assert readiness(collector).status_code == 200


def test_a_gateway_checks_redacts_and_keys_what_it_publishes(start_gateway, start_consumer, broker, topic):
    gateway = start_gateway(token="first-token")
    event = DAY[0] | {"producer": "https://etl:hunter2@git.example/jobs"}
    assert gateway.http.post("/lineage", json=event, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert gateway.http.post("/lineage", json={"job": {"name": "timeless"}}).status_code == 400
    assert gateway.http.post("/lineage", json=EDIT).status_code == 403
    receipt = gateway.post("/lineage", event)

    [record] = broker.records(topic)
    assert record.key().decode() == event["run"]["runId"]
    assert json.loads(record.value()) == DAY[0] | {"producer": "https://git.example/jobs"}
    assert gateway.get("/status")["kafka"] == {"topic": topic, "lag": 1}
    assert not gateway.data.exists()

    collector = start_consumer()
    assert gateway.get("/status", wait=120)["kafka"]["lag"] == 0
    assert stored_ids(collector) == [receipt["id"]]
    assert collector.post("/lineage", event) == receipt | {"duplicate": True}

    table = {"namespace": "db://gate", "name": "d.s.a"}
    gateway.post("/lineage", DAY[0] | {"run": {"runId": str(uuid4())}, "inputs": [table]})
    answer = collector.post("/check", {"sql": "DROP TABLE d.s.a", "namespace": table["namespace"]})
    assert answer["verdict"] == "breaks" or "incomplete" in [doubt["kind"] for doubt in answer["doubts"]]


def test_a_gateway_takes_imports_and_sends_questions_elsewhere(start_gateway, broker, topic, tmp_path):
    gateway = start_gateway()
    (tmp_path / "day.jsonl").write_text("\n".join(map(json.dumps, DAY)))
    assert gateway.run("import", tmp_path / "day.jsonl").stdout.startswith("90 new events")

    script = {"sql": "INSERT INTO b SELECT x FROM a", "namespace": "hive://m", "job": "copy", "store": True}
    edit = {"action": "retireJob", "reason": "gone", "job": {"namespace": "lakehouse", "name": "copy"}}
    for reply in (
        gateway.http.post("/sql", json=script),
        gateway.http.post("/edits", json=edit),
        gateway.http.get("/datasets"),
        gateway.http.get("/export"),
    ):
        assert (reply.status_code, reply.json()["detail"].split(";")[0]) == (404, "a gateway only takes events")
    assert len(broker.records(topic)) == 90


def test_an_event_too_large_for_the_topic_fails_alone(start_gateway, broker):
    broker.create_topic(small := f"small-{uuid4().hex[:8]}", partitions=1, max_message_bytes=20_000)
    gateway = start_gateway(kafka_topic=small)

    for size in (30_000, 3_000_000):
        reply = gateway.http.post("/lineage", json=padded(DAY[0], size))
        assert reply.status_code == 413
        assert "`max.message.bytes`" in reply.json()["detail"]
    answer = gateway.post("/lineage/batch", [*DAY[:40], padded(DAY[0], 30_000), *DAY[40:]])
    assert [(failed["index"], failed["retriable"]) for failed in answer["failed_events"]] == [(40, False)]
    published = {json.dumps(json.loads(record.value()), sort_keys=True) for record in broker.records(small)}
    assert published == {json.dumps(event, sort_keys=True) for event in DAY}

    planned = DAY[0] | {"run": {"runId": "planned", "facets": {"spark.logicalPlan": {"plan": ["x" * 30_000]}}}}
    gateway.post("/lineage", planned)
    facet = json.loads(broker.records(small)[-1].value())["run"]["facets"]["spark.logicalPlan"]
    assert ("plan" in facet, "`max.message.bytes`" in facet["upriverOmitted"]) == (False, True)


def test_a_senders_limits_pass_through_kafka_and_an_export(start_gateway, start_consumer, tmp_path):
    secret = Tokens(file := tmp_path / "tokens.json").create("team", ["ingest"], ["team"])
    event = {"eventTime": "2026-03-01T00:00:00Z", "job": {"namespace": "team", "name": "j"}, "upriverSender": ["*"]}
    receipt = start_gateway(tokens_file=file).http.post(
        "/lineage", json=event, headers={"Authorization": f"Bearer {secret}"}
    )
    caught_up(collector := start_consumer())
    exported = json.loads(collector.get("/export"))
    assert exported == event | {"upriverSender": ["team"]}
    assert collector.post("/lineage", exported) == {"id": receipt.json()["id"], "duplicate": True}


def test_a_25_mb_event_passes_through_a_topic_that_takes_it(start_gateway, start_consumer, broker):
    broker.create_topic(large := f"large-{uuid4().hex[:8]}", max_message_bytes=64 * 2**20)
    # A busy test machine may take longer over it than a listener would wait.
    gateway = start_gateway(kafka_topic=large, kafka_options={"message.timeout.ms": 60_000})
    receipt = gateway.post("/lineage", padded(DAY[0], 25_000_000))
    collector = start_consumer(kafka_topic=large)
    caught_up(collector)
    assert collector.get(f"/events/{receipt['id']}") == padded(DAY[0], 25_000_000)


def test_sasl_passes_through_and_a_wrong_password_is_named(start_gateway, start_consumer, broker):
    login = {"security.protocol": "sasl_plaintext", "sasl.mechanism": "PLAIN", "sasl.username": USER}
    right = {"kafka": broker.guarded_address, "kafka_options": login | {"sasl.password": PASSWORD}}
    start_gateway(**right).post("/lineage/batch", DAY)
    assert caught_up(start_consumer(**right))["events"] == 90

    refused = start_gateway(**right | {"kafka_options": login | {"sasl.password": "mistyped"}})
    eventually(lambda: "Invalid username or password" in refused.log, "the reason")
    assert "Invalid username or password" in readiness(refused).json()["detail"]
    assert refused.http.post("/lineage", json=DAY[0]).status_code == 503
    assert "mistyped" not in refused.log


def test_a_broker_that_is_down_at_the_start_is_waited_for(start_gateway, start_consumer, broker):
    broker.kill()
    gateway, collector = start_gateway(), start_consumer()
    for _ in range(2):
        reply = gateway.http.post("/lineage", json=DAY[0])
        assert (reply.status_code, "Retry-After" in reply.headers) == (503, True)
    assert gateway.http.post("/lineage/batch", json=DAY).status_code == 503
    assert (readiness(gateway).status_code, readiness(collector).status_code) == (503, 503)
    assert collector.send(DAY[:6])["kafka"]["lag"] is None
    assert (gateway.stop(), collector.stop()) == (0, 0)

    gateway.start(), collector.start()
    broker.start()
    with Load(DAY[6:], gateway):
        pass
    assert caught_up(collector)["events"] == 90
    assert "Traceback" not in gateway.log + collector.log


def test_nothing_acknowledged_is_lost_when_a_gateway_the_collector_and_the_broker_are_killed(
    start_collector, start_gateway, start_consumer, broker, cypher
):
    over_http = start_collector("over-http")
    over_http.send(events_of(range(15)))
    expected = cypher.whole_graph()
    over_http.stop()

    gateways, collector = [start_gateway(), start_gateway()], start_consumer()
    rng, acknowledged = random.Random(10), []
    for turn, victim in enumerate([gateways[0], collector, broker]):
        with Load(events_of(range(5 * turn, 5 * turn + 5)), *gateways) as load:
            load.reach_a_random_moment(rng)
            victim.kill()
            victim.start()
        acknowledged += load.acknowledged

    assert caught_up(collector)["setAside"] == 0
    assert stored_ids(collector) == sorted(acknowledged)
    assert differences(expected, cypher.whole_graph()) == []
    assert "Traceback" not in collector.log + gateways[0].log + gateways[1].log
