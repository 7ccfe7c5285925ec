"""The check on changes that it was not developed on. With `-s`, this prints the figures of docs/guides/check.md."""

from pathlib import Path

import yaml

from tests.support.warehouse import Warehouse

GROUPS = yaml.safe_load((Path(__file__).parents[1] / "data/sql_kept_aside.yaml").read_text())


def passes(group, replacements):
    sql = group["recorded"]
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in sql
        sql = sql.replace(old, new)
    columns = {"t": group["columns"]} if "columns" in group else {}
    findings = Warehouse({"t": group["recorded"]}, group["dialect"], columns=columns).check(sql)
    return not findings.differences and not findings.doubts


def passing(label):
    changes = [(group, change) for group in GROUPS for change in group[label]]
    passed = [change for group, change in changes if passes(group, change)]
    print(f"{len(passed)} of {len(changes)} {label} changes pass")
    return passed


def test_no_harmful_change_passes():
    assert passing("harmful") == []


def test_most_harmless_changes_pass():
    assert len(passing("harmless")) >= 31
