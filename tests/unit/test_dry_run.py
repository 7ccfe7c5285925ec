"""The parts of `check --spark` that need no Spark: fingerprints of code, types, and the copy of the base."""

import os
import sys
from itertools import count

import pytest

from collector.cli.dry_run.catalog import as_spark_sql
from collector.cli.dry_run.checkout import Repository
from collector.cli.dry_run.importers import affected_importers
from collector.cli.dry_run.schemas import facet_fields, spark_schema
from model.errors import InvalidError
from tests.support.dry_runs import edited, repository, write
from upriver_spark.dry_run.fingerprints import Fingerprints
from upriver_spark.dry_run.project import Project
from upriver_spark.dry_run.run import concealed

CODE = {
    "tariff_job.py": """
import functools, re
import tariff_rates
from tariff_rates import Band, rounded

PATTERN = re.compile("a+")

def scaled(by):
    return lambda value: value * by

double = scaled(2)

def gap(high, low):
    return high - low

@functools.lru_cache
def cached(value):
    return value + 7

def f(amount, floor=1):
    import tariff_late
    try:
        parts = [double(each) for each in amount if each > floor]
    except TypeError:
        parts = []
    total = sum(parts) * tariff_rates.VAT + gap(high=3, low=1) + cached(1) + tariff_late.FEE
    with open("fees.json") as file:
        return rounded(total), Band(5).holds(total), PATTERN.match(file.read()), functools.partial(max, 9)
""",
    "tariff_rates.py": """
VAT = 1.2
UNUSED = 1
PLACES = {"money": 2}

def rounded(value):
    return round(value, PLACES["money"])

class Band:
    MARGIN = 0.5

    def __init__(self, top):
        self.top = top

    def holds(self, value):
        return value < self.top + self.MARGIN
""",
    "tariff_late.py": "FEE = 4\n",
    "fees.json": "{}",
}
JOB, RATES = "tariff_job.py", "tariff_rates.py"


@pytest.fixture
def fingerprint(tmp_path, monkeypatch):
    folders = count()
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def of(files, changed):
        write(folder := tmp_path / str(next(folders)), files)
        monkeypatch.syspath_prepend(folder)
        try:
            project = Project(str(folder), str(tmp_path), str(folder / JOB), dict.fromkeys(changed, ()))
            return Fingerprints(project).of_code(__import__("tariff_job").f)
        finally:
            for name in [each for each in sys.modules if each.startswith("tariff_")]:
                del sys.modules[name]

    return of


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (JOB, "each > floor", "each >= floor"),
        (JOB, "floor=1", "floor=2"),
        (JOB, "scaled(2)", "scaled(3)"),
        (JOB, '"a+"', '"a*"'),
        (JOB, "gap(high, low):\n    return high - low", "gap(low, high):\n    return low - high"),
        (JOB, "value + 7", "value + 7.0"),
        (JOB, "except TypeError", "except ValueError"),
        (JOB, "max, 9", "min, 9"),
        (RATES, "1.2", "1.25"),
        (RATES, '"money": 2', '"money": 3'),
        (RATES, "MARGIN = 0.5", "MARGIN = 0.6"),
        (RATES, "value < self", "value <= self"),
        ("tariff_late.py", "4", "5"),
        ("fees.json", "{}", "[]"),
    ],
)
def test_a_fingerprint_shows_all_that_a_function_refers_to(fingerprint, file, old, new):
    assert fingerprint(CODE, [file]) != fingerprint(edited(CODE, {file: [(old, new)]}), [file])


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (JOB, "parts", "pieces"),
        (JOB, "amount", "amounts"),
        (JOB, "each", "one"),
        (JOB, "double", "twice"),
        (JOB, "    import tariff_late", '    """Says why."""\n\n    # And how.\n    import tariff_late'),
        (JOB, "tariff_rates.VAT", "1.2"),
        (RATES, "UNUSED = 1", "UNUSED = 2"),
        (RATES, "def rounded(value):", "\n\ndef rounded(value: float) -> float:"),
    ],
)
def test_a_fingerprint_is_blind_to_places_and_names(fingerprint, file, old, new):
    assert fingerprint(CODE, [file]) == fingerprint(edited(CODE, {file: [(old, new)]}), [file])


def test_a_secret_is_compared_and_not_told():
    options = {"fs.s3a.secret.key": "hunter2", "url": "jdbc:postgresql://db/x?password=hunter2", "sep": ";"}
    assert "hunter2" not in str(told := concealed(options))
    assert told["sep"] == ";"
    assert told != concealed(options | {"url": "jdbc:postgresql://db/y?password=hunter2"})


@pytest.mark.parametrize(
    ("field", "kind"),
    [
        ({"type": "character varying(20)"}, "string"),
        ({"type": "INT8"}, "long"),
        ({"type": "double precision"}, "double"),
        ({"type": "numeric(10, 2)"}, "decimal(10,2)"),
        ({"type": "timestamp with time zone"}, "timestamp"),
        ({"type": "_text"}, {"type": "array", "elementType": "string", "containsNull": True}),
        (
            {"type": "map<string,decimal(5,1)>"},
            {"type": "map", "keyType": "string", "valueType": "decimal(5,1)", "valueContainsNull": True},
        ),
    ],
)
def test_other_producers_types_become_sparks(field, kind):
    schema, untyped = spark_schema([{"name": "x", **field}])
    assert (schema["fields"][0]["type"], untyped) == (kind, [])


def test_the_listeners_nested_fields_come_back_as_they_were():
    city = {"name": "_element", "type": "struct", "fields": [{"name": "city", "type": "string"}]}
    fields = [{"name": "homes", "type": "array", "fields": [city]}]
    assert facet_fields({"homes": spark_schema(fields)[0]["fields"][0]["type"]}) == fields


def test_a_column_of_unknown_type_is_named():
    assert spark_schema([{"name": "a", "type": None}, {"name": "b", "type": "geometry"}])[1] == ["a", "b"]


def test_a_jdbc_query_is_read_in_its_databases_dialect():
    assert as_spark_sql('select "Id"::text from t', "jdbc:postgresql://db/x") == "SELECT CAST(`Id` AS STRING) FROM t"
    assert as_spark_sql("select from where (", "jdbc:postgresql://db/x") is None


def test_the_base_is_copied_without_a_trace_in_the_repository(tmp_path):
    files = {"job.py": "a\nb\n", "gone.py": "x\n", ".gitignore": ".env\n", ".gitattributes": "job.py export-ignore\n"}
    home = repository(tmp_path / "home", files)
    write(home, {"job.py": "a\nnew\nb\n", "new.sql": "select 1", ".env": "LAKE=/lake"})
    (home / "gone.py").unlink()
    os.utime(home / ".gitignore", (0, 0))

    def state():
        return {file: file.read_bytes() for file in home.rglob("*") if file.is_file()}

    before, found = state(), Repository.around([home / "job.py"], "HEAD")
    base = found.check_out(tmp_path / "base" / "home")
    assert found.changed_lines(base) == {"gone.py": [], "job.py": [2], "new.sql": []}
    assert {file.name: file.read_text() for file in base.iterdir()} == files | {".env": "LAKE=/lake"}
    assert state() == before


SHARED = {
    "jobs/rates.py": "TAX = 1.2\nFEE = 3\n",
    "jobs/common.py": "from rates import TAX\ndef gross(net):\n    return net * TAX\ndef day():\n    return 1\n",
}
UNLISTED = {
    "jobs/bills.py": "from common import *\ngross(1)\n",
    "jobs/days.py": "from jobs import (\n    common,\n)\ncommon.day()\n",
    "jobs/apart.py": "def gross(): ...\nQUERY = '''select 1\nfrom common'''\n",
}


@pytest.mark.parametrize(
    ("file", "old", "new", "affected"),
    [
        ("jobs/rates.py", "1.2", "12", ["jobs/bills.py"]),
        ("jobs/rates.py", "FEE = 3", "FEE = 4  # pence", []),
        ("jobs/common.py", "return 1", "return 2", ["jobs/days.py"]),
        ("jobs/common.py", "def day", "def moved_here():\n    pass\ndef day", []),
        ("jobs/rates.py", "FEE = 3", "FEE = 3\nos.environ['TZ'] = 'UTC'", ["jobs/bills.py", "jobs/days.py"]),
    ],
)
def test_a_job_that_did_not_run_is_found_through_the_helpers_that_it_uses(file, old, new, affected):
    after = SHARED | {file: SHARED[file].replace(old, new)}
    assert [name for name, _ in affected_importers(SHARED, after, UNLISTED)] == affected


def test_a_missing_ref_or_repository_is_named(tmp_path):
    home = repository(tmp_path / "home", {"job.py": ""})
    with pytest.raises(InvalidError, match="git knows no commit origin/main; fetch it"):
        Repository.around([home / "job.py"], "origin/main")
    with pytest.raises(InvalidError, match="must be in a git repository"):
        Repository.around([tmp_path / "job.py"], "HEAD")
