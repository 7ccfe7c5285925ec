"""The settings that change what events mean. The graph is a function of the events and of these."""

import re
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from model.datasets.names import Name, above_date_folders, is_caseless, plain, plain_namespace

Mode = Literal["overwrite", "append", "drop", "unknown"]
SHARED_SHELLS = ("databricks_shell", "pyspark_shell", "spark_shell")
# Ids of single runs that producers put into job names, and what takes their place.
_RUN_IDS = (
    (re.compile(r"[_-]?(?<![a-z0-9])jr_[0-9a-f]{6,}(?![a-z0-9])"), ""),  # Glue
    (re.compile(r"(?<!\d)\d{8}_\d{6}_\d{5}_[a-z0-9]{5}(?![a-z0-9])"), "query"),  # Trino
    (re.compile(r"^((?:model|test|unit_test|seed|snapshot|operation)\..+\.sql)\.\d+$"), r"\1"),  # dbt's statements
)


@lru_cache(maxsize=1024)
def wildcard(pattern: str) -> re.Pattern[str]:
    """`*` stands for any text. Each but the last commits to its first match, so matching never backtracks far."""
    first, *rest = map(re.escape, pattern.split("*"))
    middle = "".join(f"(?>(.*?){part})" for part in rest[:-1])
    return re.compile(first + middle + (f"(.*){rest[-1]}" if rest else ""), re.DOTALL)


class _Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Datasets(_Rule):
    """The datasets of one namespace whose names fit a pattern."""

    namespace: str
    name: str = "*"

    def match(self, dataset: Name) -> re.Match[str] | None:
        if dataset.namespace != plain_namespace(self.namespace):
            return None
        # In a dataset's name a `*` is a glob, which is cut off, so it is kept out of sight meanwhile.
        plainly = plain(Name(self.namespace, self.name.replace("*", "\0"))).name
        return wildcard(plainly.replace("\0", "*")).fullmatch(dataset.name)


class Alias(Datasets):
    """An alias says that two names are one dataset. Each `*` stands for any text, and carries it to the other name.

    ```toml
    [[aliases]]
    namespace = "trino://coordinator:443"
    name = "hive.*"
    same_as = { namespace = "hive://metastore:9083", name = "*" }
    ```
    """

    same_as: Datasets

    @model_validator(mode="after")
    def _wildcards_pair_up(self) -> "Alias":
        if self.name.count("*") != self.same_as.name.count("*"):
            raise ValueError("`name` and `same_as.name` need the same number of `*`")
        return self

    def other_name(self, dataset: Name) -> Name | None:
        if not (match := self.match(dataset)):
            return None
        parts = zip(self.same_as.name.split("*"), (*match.groups(), ""), strict=True)
        return plain(Name(self.same_as.namespace, "".join(fixed + free for fixed, free in parts)))


class WriteMode(Datasets):
    """Where a producer misreports how it writes, set the `mode` of those datasets: `append`, `overwrite` or `unknown`.

    This does not change drops, renames or truncations. Overwrites of partitions need no setting, and with `append` a
    rerun would never count as a repair.

    ```toml
    [[write_modes]]
    namespace = "s3://lake"
    name = "events/*"
    mode = "append"
    ```
    """

    mode: Literal["overwrite", "append", "unknown"]


class JobName(_Rule):
    r"""A job whose name holds a date or an id looks like a new job at every run.

    What the regular expression `pattern` matches in a job's name is removed, or replaced by `replacement`. With
    `namespace`, which may hold `*`, it applies only to the jobs there.

    ```toml
    [[job_names]]
    pattern = '_\d{4}_\d\d_\d\d'
    ```
    """

    pattern: re.Pattern[str]
    replacement: str = ""
    namespace: str = "*"

    @model_validator(mode="after")
    def _replacement_fits(self) -> "JobName":
        try:
            self.pattern.sub(self.replacement, "")
        except (re.error, IndexError) as error:
            raise ValueError(f"`replacement`: {error}") from None
        return self


class Conventions(BaseModel):
    aliases: list[Alias] = Field([], description="Names that are one dataset although no event says so.")
    job_names: list[JobName] = Field([], description="Patterns that fold dated or per-query job names into one job.")
    write_modes: list[WriteMode] = Field([], description="The write mode of datasets whose events misreport it.")
    date_folders: bool = Field(True, description="Whether trailing folders such as 2026/03/01 are partitions.")
    shared_shells: list[str] = Field(
        list(SHARED_SHELLS), description="Spark application names that many unrelated jobs share."
    )

    def other_names(self, dataset: Name) -> list[Name]:
        # The spellings of a Snowflake table meet in the one that Snowflake stores.
        stored = [Name(dataset.namespace, dataset.name.upper())] if is_caseless(dataset.namespace) else []
        return stored + [other for alias in self.aliases if (other := alias.other_name(dataset))]

    def dated(self, dataset: Name) -> tuple[Name, str] | None:
        """The dataset and partition that a path ending in date folders stands for."""
        return above_date_folders(dataset) if self.date_folders else None

    def job(self, job: Name) -> Name:
        for rule in self.job_names:
            if wildcard(rule.namespace).fullmatch(job.namespace):
                job = Name(job.namespace, rule.pattern.sub(rule.replacement, job.name) or job.name)
        return _without_run_ids(job)

    def mode(self, names: list[Name]) -> Mode | None:
        return next((rule.mode for rule in self.write_modes if any(map(rule.match, names))), None)

    def is_shell(self, job: Name) -> bool:
        return letters(job.name) in map(letters, self.shared_shells)


@lru_cache(maxsize=4096)
def _without_run_ids(job: Name) -> Name:
    name = job.name
    for pattern, replacement in _RUN_IDS:
        name = pattern.sub(replacement, name) or name
    return Name(job.namespace, name)


def within(patterns: tuple[str, ...], namespace: str) -> bool:
    """Whether a token that is limited to these namespaces covers one. Without any it covers all."""
    return not patterns or any(
        wildcard(p if "*" in p else plain_namespace(p)).fullmatch(plain_namespace(namespace)) for p in patterns
    )


@lru_cache(maxsize=4096)
def letters(name: str) -> str:
    """What stays of an application's name when Spark's listener sends `PySparkShell` as `py_spark_shell`."""
    return re.sub(r"[\W_]", "", name.lower())
