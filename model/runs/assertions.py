"""The tests of a run's `test` facet, which names no dataset.

Such a test counts for every table that its run read. If that run also writes, or reads nothing, a failure is among its
warnings.
"""

from model.events.facets import Assertion, value_of
from model.runs.run import Run


def tests_its_inputs(run: Run) -> bool:
    """A run that also writes may have tested either side."""
    return bool(run.inputs) and not run.outputs


def unattached_tests(run: Run) -> tuple[Assertion, ...]:
    """Those that no input's `dataQualityAssertions` tell too. dbt-ol has a test's id here, and its name there."""
    if not (tests := value_of(run.facets, "test")):
        return ()
    told: list[Assertion] = [
        each for usage in run.inputs.values() for each in usage.value("dataQualityAssertions") or ()
    ]
    names = {each.name or each.assertion for each in told}
    # An assertion without a name may be any of the tests that ended as it did.
    unnamed = {each.success for each in told if not each.name}
    return tuple(t for t in tests if names.isdisjoint((t.name, *t.name.split("."))) and t.success not in unnamed)
