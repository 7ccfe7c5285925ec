"""`void` must leave the graph of a history without the run, `same` that of an alias, and an undo no trace."""

import random
from dataclasses import replace

import pytest

from tests.support.histories.arrivals import in_disorder
from tests.support.histories.strategies import invent
from tests.support.histories.telling import Telling
from tests.support.projector import Projected
from tests.support.seeds import seeds

NUMBERS = seeds("HISTORIES", 20)


def told(folder, history, **conventions):
    projected = Projected(folder, **conventions)
    projected.send(Telling(history).events)
    return projected.graph.whole()


def told_with_edit(folder, history, number, action, **about):
    """The edit comes before, among or after the events."""
    projected, batches = Projected(folder), in_disorder([history], 4, number)
    for batch in batches[: number % 5]:
        projected.send(batch)
    edit = projected.edit(action, **about)
    projected.restart()
    for batch in batches[number % 5 :]:
        projected.send(batch)
    return projected, edit


@pytest.mark.parametrize("number", NUMBERS)
def test_a_void_run_might_never_have_reported(number, tmp_path):
    history = invent(number)
    history = replace(history, events=tuple(with_one_parent(history.events)))
    named = sorted({*(e.run for e in history.events if e.run), *(e.parent[0] for e in history.events if e.parent)})
    void = family(history, random.Random(number).choice(named))
    runs = [Telling(history).run_id(run) for run in void]
    projected, edit = told_with_edit(tmp_path / "edited", history, number, "void", runs=runs)
    rest = replace(history, events=tuple(event for event in history.events if event.run not in void))
    assert projected.graph.whole() == told(tmp_path / "without", rest)

    projected.edit("undo", undoes=edit)
    assert projected.graph.whole() == told(tmp_path / "with", history)


def with_one_parent(events):
    parents = {event.run: event.parent for event in events}
    return (replace(event, parent=parents[event.run]) if event.run else event for event in events)


def family(history, run):
    found = [run]
    for parent in found:
        found += {e.run for e in history.events if e.run and e.parent and e.parent[0] == parent} - {*found}
    return found


@pytest.mark.parametrize("number", NUMBERS)
def test_same_joins_as_an_alias_does(number, tmp_path):
    history, other = invent(number), replace(invent(number + 1000), name=f"h{number}b")
    both = [Telling(history).dataset("a"), Telling(other).dataset("a")]
    one, twin = ({**name, "name": "*"} for name in both)
    events = Telling(history).events + Telling(other).events
    projected, edit = told_with_edit(tmp_path / "edited", history, number, "same", source=one, target=twin)
    projected.send(Telling(other).events)
    aliased = Projected(tmp_path / "aliased", aliases=[{**one, "same_as": twin}, {**twin, "same_as": one}])
    aliased.send(events)
    assert projected.graph.whole() == aliased.graph.whole()

    projected.edit("undo", undoes=edit)
    apart = Projected(tmp_path / "apart")
    apart.send(events)
    assert projected.graph.whole() == apart.graph.whole()
