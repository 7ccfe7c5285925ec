"""`check --spark` against the truth: each seeded edit is also run on real Spark, with data."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from tests.support.dry_runs import edited, repository, shared_spark, write
from tests.support.recordings import file_of
from tests.support.spark import JOBS, run_job

pytestmark = pytest.mark.slow
DATA = Path(__file__).parents[1] / "data"
EDITS = yaml.safe_load((DATA / "spark_edits.yaml").read_text())
CHARGING = DATA / "charging" / "project"
DAYS = ("2026-12-30", "2026-12-31")
DAILY = ("ingest_sessions.py", "bill_sessions.py", "charger_daily.py")
# What the recordings show to be used, by folder of the lake. It is model-labelled from the code of the readers.
PROJECTS = {
    "charging": {
        "files": [*(CHARGING / "jobs").glob("*.py"), CHARGING / "seed.py"],
        "history": [
            "seed.py",
            f"{DAILY[0]} {DAYS[0]}",
            "dim_drivers.py",
            *[f"{j} {day}" for day in DAYS for j in DAILY][1:],
        ],
        "arguments": dict.fromkeys(DAILY, DAYS[-1]),
        "used": {
            "warehouse/volt.db/sessions": "session_id driver_id charger_id kwh idle_min meter_ok dt",
            "warehouse/volt.db/drivers": "driver_id email email_hash phone area plan fleet_id blocked birth_date",
            "warehouse/volt.db/billing": "session_id driver_id charger_id kwh energy_cost idle_cost dt",
            "gold/charger_daily": "charger_id kwh revenue dt",
        },
    },
    "shop": {
        "files": [*JOBS.glob("shop_*.py"), JOBS / "seed.py"],
        "history": ["seed.py", "shop_clean.py", "shop_value.py net", "shop_scores.py contacts", "shop_scores.py churn"],
        "arguments": {"shop_value.py": "net"},
        "used": {
            "warehouse/shop.db/customers": "customer_id email_hash country",
            "clean/orders": "order_id customer_id amount discount order_date",
            "warehouse/shop.db/customer_value": "customer_id email_hash country revenue country_rank tier",
            "scores/contacts": "customer_id email_domain revenue",
            "scores/churn": "customer_id risk",
        },
    },
}
CASES = {name: edit for edits in EDITS.values() for name, edit in edits.items()}


def versions(folder, name):
    project = PROJECTS[name]
    files = {file.name: file.read_text() for file in project["files"]}
    write(folder / name, files)
    made = []
    for number, (title, edit) in enumerate(EDITS[name].items()):
        changes = {file: pairs for file, pairs in edit.items() if file.endswith(".py")}
        write(tree := repository(folder / f"{name}-{number}", files), edited(files, changes))
        commands = [f"{job} {project['arguments'].get(job, '')}" for job in edit.get("jobs", changes)]
        made.append({"name": title, "folder": str(tree), "commands": commands, "renamed": edit.get("renamed", {})})
    return {"name": name, "base": str(folder / name), "versions": made} | {
        key: project[key] for key in ("history", "used")
    }


@pytest.fixture(scope="module")
def results(collector, tmp_path_factory):
    """For each edit, the used tables whose rows it changes, and the check's answer."""
    folder = tmp_path_factory.mktemp("edits")
    for recording in (DATA / "charging" / "three-days.jsonl.gz", file_of("shop"), file_of("shop-scores")):
        assert collector.run("import", recording).returncode == 0
    collector.settle()
    projects = [versions(folder, name) for name in PROJECTS]
    (folder / "projects.json").write_text(json.dumps(projects))
    runner = [Path(__file__).parents[1] / "support" / "real_runs.py", folder / "projects.json"]
    # Production's lake is at /lake, which a dry run never touches.
    with shared_spark(tmp_path_factory.mktemp("spark"), collector, LAKE="/lake") as dry, ThreadPoolExecutor() as pool:
        real = pool.submit(run_job, runner, folder, {"spark.master": "local[1]", "spark.sql.shuffle.partitions": "1"})
        trials = [each for project in projects for each in project["versions"]]
        answers = {each["name"]: dry.check(each["folder"], *each["commands"]) for each in trials}
        spoiled = json.loads(real.result().stdout.splitlines()[-1])
    return {name: (spoiled[name], answers[name]) for name in CASES}


@pytest.mark.parametrize("name", [name for name, edit in CASES.items() if edit["kind"] != "harmless"])
def test_an_edit_that_changes_used_rows_does_not_pass(results, name):
    spoiled, answer = results[name]
    assert spoiled
    assert answer["verdict"] != "safe"
    assert CASES[name]["kind"] in ("harmful", answer["verdict"]), answer


def test_nine_in_ten_harmless_edits_pass(results):
    harmless = {name: results[name] for name, edit in CASES.items() if edit["kind"] == "harmless"}
    assert {name: spoiled for name, (spoiled, _) in harmless.items() if spoiled} == {}
    refused = {name: answer for name, (_, answer) in harmless.items() if answer["verdict"] != "safe"}
    assert len(refused) <= len(harmless) / 10, json.dumps(refused, indent=1)
