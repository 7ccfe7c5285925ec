"""A dry run's actions as OpenLineage events."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from collector.cli.dry_run.outcome import Outcome
from collector.cli.dry_run.schemas import facet_fields

PRODUCER = "upriver:dry-run"
_SCHEMA = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"


def events_of(outcomes: Sequence[Outcome | None]) -> list[dict[str, Any]]:
    told = [(outcome, action) for outcome in filter(None, outcomes) for action in _actions(outcome)]
    start = datetime.now(UTC) - timedelta(milliseconds=len(told))
    return [_event(*each, start + timedelta(milliseconds=place)) for place, each in enumerate(told)]


def _actions(outcome: Outcome) -> list[dict[str, Any]]:
    """A script that was killed has not told its end."""
    actions = [each for each in outcome.actions if each["action"] != "end"]
    end = next((each for each in outcome.actions if each["action"] == "end"), {"action": "end"})
    failure = outcome.failure and {key: value for key, value in outcome.failure.items() if key != "final"}
    doubts = {tuple(each.values()): each for each in outcome.doubts if each != failure}
    return [*actions, end | {"doubts": list(doubts.values()), "failure": failure}]


def _event(outcome: Outcome, action: dict[str, Any], time: datetime) -> dict[str, Any]:
    note = {key: value for key, value in action.items() if key not in ("plan", "inputs", "output")}
    facets = {"upriver_dryRun": _facet(script=outcome.script.name, **note)}
    if "plan" in action:
        facets["spark.logicalPlan"] = _facet(plan=action["plan"])
    return {
        "eventType": "COMPLETE",
        "eventTime": time.isoformat(),
        "producer": PRODUCER,
        "schemaURL": _SCHEMA,
        "run": {"runId": str(uuid4()), "facets": facets},
        "job": {
            "namespace": "dry-run",
            "name": outcome.script.name,
            "facets": {"jobType": _facet(processingType="BATCH", integration="SPARK", jobType="SQL_JOB")},
        },
        "inputs": [_dataset(each) for each in action.get("inputs", ())],
        "outputs": [_dataset(action["output"], "OVERWRITE" if action.get("whole") else None)]
        if "output" in action
        else [],
    }


def _dataset(told: dict[str, Any], change: str | None = None) -> dict[str, Any]:
    facets = {}
    if told.get("columns"):
        facets["schema"] = _facet(fields=facet_fields(told["columns"]))
    if change := told.get("change") or change:
        facets["lifecycleStateChange"] = _facet(lifecycleStateChange=change)
    return {"namespace": told["namespace"], "name": told["name"], "facets": facets}


def _facet(**fields: Any) -> dict[str, Any]:
    return {"_producer": PRODUCER, "_schemaURL": _SCHEMA, **fields}
