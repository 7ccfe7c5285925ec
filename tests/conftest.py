"""One real Neo4j serves the whole run. A database has one writer, so its collectors take turns."""

import gc
import os
from contextlib import ExitStack, closing

import pytest
from xdist.scheduler import LoadFileScheduling

from graph.embedded import home
from graph.embedded.jars import NEO4J_JARS, default_cache, fetch_jars
from graph.embedded.java import find_java
from graph.embedded.server import ManagedNeo4j
from tests.support.collector import Collector
from tests.support.neo4j import Cypher
from tests.support.ports import free_port

# As in the collector's own processes. At the default, collecting garbage is a tenth of the tests' time.
gc.set_threshold(50_000, 20, 100)


def _is_plain(config):
    return config.option.markexpr == "not slow"


def pytest_xdist_auto_num_workers(config):
    """A few files are done before a worker has started, and slow tests need the cores for themselves."""
    return 2 if _is_plain(config) and config.args_source == pytest.Config.ArgsSource.TESTPATHS else 0


def pytest_xdist_setupnodes():
    """Workers must find the same names of tests, and a name may hold a set."""
    os.environ.setdefault("PYTHONHASHSEED", str(os.getpid()))


def pytest_configure(config):
    """What a worker starts has a seed of its own again, so that an answer which depends on it still shows."""
    if hasattr(config, "workerinput"):
        del os.environ["PYTHONHASHSEED"]


def pytest_xdist_make_scheduler(config, log):
    class AroundNeo4j(LoadFileScheduling):
        """One worker takes all that needs Neo4j, which spends most of its time on starting and on first plans."""

        def _split_scope(self, nodeid):
            return "neo4j" if nodeid.startswith(("tests/api/", "tests/system/")) else super()._split_scope(nodeid)

    return AroundNeo4j(config, log)


@pytest.fixture(scope="session")
def cypher(request, tmp_path_factory):
    """A Neo4j that is kept running saves its start: TEST_NEO4J_URL names one whose contents may be deleted."""
    if url := os.environ.get("TEST_NEO4J_URL"):
        with closing(Cypher(url, os.environ["TEST_NEO4J_PASSWORD"])) as cypher:
            yield cypher
        return
    jars = fetch_jars(NEO4J_JARS, default_cache())
    server = ManagedNeo4j(
        tmp_path_factory.mktemp("neo4j"), java=find_java(), jars=jars, bolt_port=free_port(), browser_port=free_port()
    )
    with pytest.MonkeyPatch.context() as patch:
        if _is_plain(request.config):
            # For graphs this small, optimised code and second plans cost more than they save.
            patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m")
            patch.setattr(home, "SETTINGS", home.SETTINGS + "dbms.cypher.min_replan_interval=1h\n")
        server.start()
    cypher = Cypher(server.url, server.password)
    yield cypher
    cypher.close()
    server.stop()


def _new_collector(cypher, data, **flags):
    cypher("MATCH (m:Upriver) REMOVE m.holder")
    return Collector(data, **cypher.flags | {"take_over": True} | flags)


@pytest.fixture(scope="module")
def collector(request, cypher, tmp_path_factory):
    """An empty collector for a whole module, started with the module's FLAGS."""
    flags = getattr(request.module, "FLAGS", {})
    with _new_collector(cypher, tmp_path_factory.mktemp("collector") / "data", **flags) as running:
        yield running


@pytest.fixture
def start_collector(cypher, tmp_path):
    """Starts collectors of one test's own, in modules that do not use `collector`."""
    with ExitStack() as stack:
        yield lambda folder="data", **flags: stack.enter_context(_new_collector(cypher, tmp_path / folder, **flags))
