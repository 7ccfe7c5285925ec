"""Gives both passes the same time and the same random numbers, so that they cancel."""

from __future__ import annotations

import ctypes
import gc
import random
import sys
import time
import uuid
from datetime import date, datetime, timezone
from typing import Any

from upriver_spark.dry_run import jvm
from upriver_spark.dry_run.project import Project

# No job chooses this seed, so adding or removing a job's own shows.
_SEED = 804_613_277


def freeze(project: Project, moment: float) -> None:
    _set(date, "today", lambda cls: cls.fromtimestamp(moment))
    _set(datetime, "now", lambda cls, tz=None: cls.fromtimestamp(moment, tz))
    _set(datetime, "utcnow", lambda cls: cls.fromtimestamp(moment, timezone.utc).replace(tzinfo=None))
    now, ids = time.time, random.Random(_SEED)

    def is_for_job() -> bool:
        return project.owns(sys._getframe(2).f_code.co_filename)

    time.time = lambda: moment if is_for_job() else now()
    uuid.uuid4 = lambda: uuid.UUID(int=ids.getrandbits(128), version=4)
    random.seed(_SEED)
    # `rand()` and `sample()` draw their seeds from one of these.
    for owner in ("Utils", "SparkClassUtils"):
        getattr(jvm.named(f"org.apache.spark.util.{owner}$"), "MODULE$").random().setSeed(_SEED)


def _set(kind: type, name: str, method: Any) -> None:
    """A subclass would not do, since PySpark looks values up by their exact type."""
    gc.get_referents(vars(kind))[0][name] = classmethod(method)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
