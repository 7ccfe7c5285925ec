"""Small histories with their right answers."""

from tests.support.cases import cases, more_cases, partitions, producers, reported

CASES = [*cases.CASES, *reported.CASES, *more_cases.CASES, *partitions.CASES, *producers.CASES]
