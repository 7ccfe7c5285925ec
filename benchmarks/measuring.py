"""Ways to put load on a collector, and to read off time, memory and disk."""

import asyncio
import http.client
import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from urllib.parse import urlencode, urlsplit

import psutil

from benchmarks import load
from collector.app import generations

BATCH = 300


def bodies_of(applications):
    return [body for bodies in applications for body in bodies]


def post_singly(url, applications, connections=16):
    result = asyncio.run(load.post_all(f"{url}/api/v1/lineage", applications, connections))
    assert set(result["statuses"]) == {200}, result
    return result


def post_batches(collector, bodies):
    """Two batches are under way at a time, as in `upriver import`."""

    def post(batch):
        reply = collector.http.post("/lineage/batch", content=b"[%b]" % b",".join(batch))
        assert reply.json()["status"] == "success", reply.text

    bodies = iter(bodies)
    with ThreadPoolExecutor(2) as senders:
        while batches := [batch for _ in range(20) if (batch := list(islice(bodies, BATCH)))]:
            list(senders.map(post, batches))


def until_projected(collector, send):
    """Seconds from the first event sent to the last one in the graph."""
    began = time.perf_counter()
    send()
    while (status := collector.get("/status", wait=60))["pending"] or status.get("kafka", {}).get("lag"):
        assert time.perf_counter() - began < 3600, status
    assert not status["setAside"], status
    return time.perf_counter() - began


class Asker:
    """The standard library's client, since it adds the least to what is measured."""

    def __init__(self, url):
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc)

    def timed(self, path, **query):
        began = time.perf_counter()
        self._connection.request("GET", f"/api/v1{path}?{urlencode(query)}")
        reply = self._connection.getresponse()
        body = reply.read()
        took = time.perf_counter() - began
        assert reply.status == 200, body
        return took * 1000, json.loads(body)

    def median_ms(self, questions, rounds=3):
        """`questions` are (path, query, check). Only the last round counts; the others warm Neo4j up."""
        for _ in range(rounds):
            times = []
            for path, query, check in questions:
                took, answer = self.timed(path, **query)
                assert check(answer), (path, query)
                times.append(took)
        return statistics.median(times)


def memory_mb(collector):
    """Resident memory of the collector, its projector and its query server."""
    processes = (psutil.Process(collector.process.pid), collector.child("projector"), collector.child("query"))
    return sum(process.memory_info().rss for process in processes) / 1e6


def cpu_seconds(collector):
    """What each of its busy processes has used so far."""
    processes = {"server": psutil.Process(collector.process.pid)}
    processes |= {name: collector.child(name) for name in ("projector", "neo4j")}
    return {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}


def bytes_on_disk(data):
    """Of a stopped collector, by part, without Neo4j's transaction logs."""
    graph = generations.in_use(data).folder
    parts = {"journal": data.glob("journal.db*"), "ledger": graph.glob("ledger.db*")}
    parts["graph"] = (graph / "neo4j/data/databases/neo4j").rglob("*")
    return {part: sum(file.stat().st_size for file in files if file.is_file()) for part, files in parts.items()}


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
