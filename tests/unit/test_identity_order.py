"""Each process of Python hashes text in its own way, which must not show in the check's answer."""

import os
import subprocess
import sys

SCRIPT = """
from model.plan.terms import Term, bound

rows = [Term("variable", (), str(number), "orders") for number in range(8)]
tests = [Term("=", [Term("column", [row], "id"), Term("literal", (), row.text, "INT")]) for row in rows]
print([test.shape for test in tests], bound(Term("rows", tests), frozenset(rows)).hex())
"""


def test_shapes_and_the_names_of_variables_are_the_same_in_every_process():
    environments = (os.environ | {"PYTHONHASHSEED": seed} for seed in "12")
    first, second = (subprocess.check_output([sys.executable, "-c", SCRIPT], env=each) for each in environments)
    assert first == second
