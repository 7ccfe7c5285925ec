"""One real Kafka node, both broker and KRaft controller, on loopback."""

import logging
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from graph.jars import default_cache, fetch_jars
from graph.java import find_java
from tests.services.ports import free_port

KAFKA_JARS = Path(__file__).with_name("kafka.jars")
CLUSTER_ID = "dXByaXZlci10ZXN0cy0wMQ"
JVM_FLAGS = ("-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
PATIENCE = 180

SETTINGS = """\
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://{address},CONTROLLER://{controller}
advertised.listeners=PLAINTEXT://{address}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@{controller}
log.dirs={logs}
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=4194304
# A killed node may register again only once its session has run out.
broker.session.timeout.ms=4000
broker.heartbeat.interval.ms=500
"""


class Broker:
    """After `kill` or `stop`, `start` brings back the same records at the same address."""

    def __init__(self, folder: Path) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self._controller = f"127.0.0.1:{free_port()}"
        self._folder = folder.absolute()
        self._settings = self._folder / "server.properties"
        self._output = self._folder / "broker.out"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Returns once every partition has its leader. Does nothing to a running broker."""
        if self._process and self._process.poll() is None:
            return
        logs = self._folder / "logs"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._settings.write_text(SETTINGS.format(address=self.address, controller=self._controller, logs=logs))
        if not (logs / "meta.properties").exists():
            formatting = self._java("kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", str(self._settings))
            assert formatting.wait() == 0, self._output.read_text()
        self._process = self._java("kafka.Kafka", str(self._settings))
        try:
            self._await_topics(lambda names: True)
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(30)
            except subprocess.TimeoutExpired:
                self.kill()

    def create_topic(self, name: str, partitions: int = 3, **config: object) -> None:
        """Underscores stand for dots in the settings' names: `max_message_bytes=10_000`."""
        settings = {key.replace("_", "."): str(value) for key, value in config.items()}
        admin = self._admin()
        admin.create_topics([NewTopic(name, partitions, 1, config=settings)])[name].result(PATIENCE)
        self._await_topics(lambda names: name in names)

    def _java(self, *arguments: str) -> subprocess.Popen[bytes]:
        classpath = os.pathsep.join(map(str, fetch_jars(KAFKA_JARS, default_cache())))
        with self._output.open("ab") as output:
            return subprocess.Popen(
                [find_java(), *JVM_FLAGS, *arguments],
                cwd=self._folder,
                env=os.environ | {"CLASSPATH": classpath},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )

    def _admin(self) -> AdminClient:
        # Given a logger, the client keeps refused connections off standard error.
        return AdminClient(
            {"bootstrap.servers": self.address, "reconnect.backoff.max.ms": 200}, logger=logging.getLogger(__name__)
        )

    def _await_topics(self, are_expected: Callable[[set[str]], bool]) -> None:
        admin, deadline = self._admin(), time.monotonic() + PATIENCE
        while self._process and self._process.poll() is None and time.monotonic() < deadline:
            try:
                cluster = admin.list_topics(timeout=1)
            except KafkaException:
                continue
            leaders = {partition.leader for topic in cluster.topics.values() for partition in topic.partitions.values()}
            if cluster.brokers and -1 not in leaders and are_expected(set(cluster.topics)):
                return
            time.sleep(0.1)
        raise RuntimeError(f"Kafka did not become ready:\n{self._output.read_text()[-4000:]}")
