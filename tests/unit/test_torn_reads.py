"""A read that a step tears is asked again, and is never answered in part."""

from types import SimpleNamespace

import pytest

from graph.database import TornReadError
from graph.read.rebuilding import TRIES, RebuildGuard
from model.errors import NotFoundError
from tests.support.cases.story import Story
from tests.support.projector import Projected


def asked(outcomes):
    def question():
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    return RebuildGuard(SimpleNamespace(rows=lambda *_, **__: ["whole", 0, 0], catch_up=lambda: None)).ask(question)


def test_a_question_that_meets_a_vanished_node_is_asked_again():
    assert asked([TypeError("a span's body is null"), TornReadError(), "answer"]) == "answer"


@pytest.mark.parametrize("errors", [[NotFoundError("no such dataset")], [TypeError("a fault")] * TRIES])
def test_a_failure_that_is_no_race_comes_through(errors):
    with pytest.raises(type(errors[0])):
        asked([*errors, "answer"])


def test_a_write_whose_mapping_has_just_gone_is_not_left_out(tmp_path):
    projected, s = Projected(tmp_path), Story()
    s.run("r", "load", 0, ["raw"], ["clean"])
    projected.send(s.events)
    projected.graph._mappings = lambda _: []
    with pytest.raises(TornReadError):
        projected.get("/impact", **s.ref("raw"))
