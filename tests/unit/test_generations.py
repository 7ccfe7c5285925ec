"""Which graph a start serves, from each state in which a rebuild, a preparation or a kill can leave the folder."""

import asyncio
import shutil
from contextlib import closing

import pytest

from collector.app import generations, preparing
from collector.app.generations import IN_USE, PREPARED, REPLACES, Generation
from collector.config.settings import Settings
from collector.journal import format
from collector.journal.reader import JournalReader
from collector.projector.state.store import ProjectorState
from model.datasets.conventions import Conventions
from model.errors import UpriverError

NOW, OTHER = Conventions(), Conventions(date_folders=False)


@pytest.fixture
def settings(tmp_path):
    format.connect(tmp_path / format.FILE).close()
    return Settings(data=tmp_path)


def make(data, number, conventions, *marks):
    """Without conventions, it is another release's."""
    (generation := Generation(data, number)).folder.mkdir(exist_ok=True)
    with JournalReader(data / format.FILE) as journal:
        basis = generations.basis(journal, conventions) if conventions else "of another release"
    ProjectorState(generation.ledger, basis).db.close()
    for mark in marks:
        generation.mark(*mark) if isinstance(mark, tuple) else generation.mark(mark)


def replacing(conventions):
    return REPLACES, conventions.model_dump_json()


# The generations, then the one to serve, the conventions to keep until a rebuild is done, and those that are left.
STARTS = {
    "a new folder": ({}, 0, None, []),
    "an unprepared upgrade": ({0: [None]}, 0, None, [0]),
    "a prepared upgrade": ({0: [None], 1: [NOW, PREPARED]}, 1, None, [0, 1]),
    "a half-prepared upgrade": ({0: [None], 1: [NOW]}, 1, None, [0, 1]),
    "an upgrade prepared with other settings": ({0: [None], 1: [OTHER, PREPARED]}, 0, None, [0]),
    "a restart before the upgrade": ({0: [NOW], 1: [None, PREPARED]}, 0, None, [0, 1]),
    "half prepared beside a graph that will do": ({0: [NOW], 1: [NOW]}, 0, None, [0, 1]),
    "killed while the mark was written": ({0: [NOW], 1: [NOW, REPLACES]}, 0, None, [0]),
    "killed in a rebuild": ({0: [OTHER], 1: [NOW, replacing(OTHER)]}, 0, OTHER, [0, 1]),
    "killed in a rebuild, and upgraded": ({0: [None], 1: [None, replacing(NOW)]}, 0, None, [0]),
    "killed just after the switch": ({0: [OTHER], 1: [NOW, replacing(OTHER), IN_USE]}, 1, None, [0, 1]),
    "killed after the tenth switch": ({9: [NOW, IN_USE], 10: [NOW, IN_USE]}, 10, None, [9, 10]),
}


@pytest.mark.parametrize(("found", "served", "kept", "left"), STARTS.values(), ids=STARTS)
def test_a_start_chooses(settings, found, served, kept, left):
    for number, generation in found.items():
        make(settings.data, number, *generation)
    for _ in ("a start", "and one more"):
        assert generations.choose(settings) == (Generation(settings.data, served), kept)
        assert generations.in_use(settings.data).number == served
        assert [each.number for each in generations.all_in(settings.data) if each.exists()] == left
    assert [each.number for each in generations.replaced(settings.data)] == [n for n in left if n < served]


def test_a_graph_that_is_being_prepared_is_not_taken_from_under_its_builder(settings):
    make(settings.data, 0, None)
    make(settings.data, 1, OTHER)
    with generations.building(settings.data):
        assert generations.choose(settings)[0].following.exists()


def test_room_is_needed_on_the_disk_and_in_memory(settings):
    make(settings.data, 0, NOW)
    current = generations.in_use(settings.data)
    with pytest.raises(UpriverError, match="a second Neo4j needs 102,400,000 MB of memory"):
        generations.require_room(current, settings.model_copy(update={"neo4j_heap": "100000G"}))
    with current.ledger.open("ab") as sparse:
        sparse.truncate(shutil.disk_usage(settings.data).free)
    with pytest.raises(UpriverError, match="a second graph needs"):
        generations.require_room(current, settings)


def test_preparing_does_not_migrate_a_journal(settings, monkeypatch):
    monkeypatch.setattr(format, "MIGRATIONS", (*format.MIGRATIONS, "CREATE TABLE later (x)"))
    monkeypatch.setattr(format, "FORMAT", format.FORMAT + 1)
    before = (settings.data / format.FILE).read_bytes()
    with pytest.raises(UpriverError, match="which only `serve` can migrate"):
        asyncio.run(preparing.prepare(settings, None))
    assert (settings.data / format.FILE).read_bytes() == before


def test_the_journal_is_read_while_its_writer_holds_the_lock(settings):
    with closing(format.connect(settings.data / format.FILE)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        with JournalReader(settings.data / format.FILE) as journal:
            assert (journal.last(), journal.after(0, 1, 1, 1)) == (0, [])
