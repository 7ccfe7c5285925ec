import os

import pytest


def seeds(variable, count, together=1):
    """The first of each group of random inputs. All but a third are slow, unless the variable gives their number."""
    if variable in os.environ:
        return range(0, int(os.environ[variable]), together)
    return [pytest.param(n, marks=[pytest.mark.slow] * (3 * n >= count)) for n in range(0, count, together)]
