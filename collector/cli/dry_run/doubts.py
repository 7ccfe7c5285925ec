"""The changes that neither dry run has seen the effect of."""

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from collector.cli.dry_run.importers import affected_importers, imports
from collector.cli.dry_run.outcome import Outcome

Doubt = dict[str, Any]

_MESSAGES = {
    "not run": "this did not run, and it or a value in it changed; add a --spark whose arguments reach it",
    "one way": "this choice changed, and the dry run took only one side of it; review the other side yourself",
    "made up": "this works on made-up rows, and it or a value in it changed; compare two trial runs with --events",
}
_TEST = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_test\.py$|conftest\.py$)")
_OF_SPARK = re.compile(r"\bpyspark\b|\bspark\.(?:read|sql|table)\b|\.write(?:To)?\b")
_SETTINGS = ("spark-defaults.conf", "spark-env.sh", "hive-site.xml", "core-site.xml")
_LIBRARIES = re.compile(r"(^|/)(requirements[^/]*\.txt|(uv|poetry|Pipfile)\.lock|environment\.ya?ml)$|\.(jar|whl)$")


def add_unseen(
    before: Sequence[Outcome | None],
    after: Sequence[Outcome | None],
    base: Path,
    home: Path,
    changed: dict[str, list[int]],
    modules: Sequence[str],
) -> None:
    """`modules` are all the repository's Python files. After a failure most lines have not run, and it says so."""
    olds, news = list(filter(None, before)), list(filter(None, after))
    for old, new in zip(before, after, strict=True):
        if new and not new.failure and not (old and old.failure):
            new.doubts += _of_spots(old, new, olds, news, changed)
    if not any(each.failure for each in (*olds, *news)):
        news[-1].doubts += [*_of_functions(olds, news), *_of_files([*olds, *news], base, home, changed)]
        news[-1].doubts += _of_importers([*olds, *news], base, home, modules)


def _of_spots(
    old: Outcome | None, new: Outcome, olds: list[Outcome], news: list[Outcome], changed: dict[str, list[int]]
) -> Iterator[Doubt]:
    """A new script has nothing to differ from, so only what it did not run counts."""
    earlier = old.spots if old else [spot for each in olds for spot in each.spots]
    added = [spot for spot in _only_in(_unreached(new, news), earlier) if old or spot["why"] == "not run"]
    for spot in added:
        lines = [line for line in changed.get(spot["file"], ()) if spot["line"] <= line <= spot["end"]]
        yield _doubt(spot["file"], min(lines, default=spot["line"]), _MESSAGES[spot["why"]])
    for spot in _only_in(_unreached(old, olds), new.spots) if old and not added else ():
        yield _doubt(spot["file"], spot["line"], f"in the base, {_MESSAGES[spot['why']]}")


def _unreached(outcome: Outcome, others: list[Outcome]) -> list[dict[str, Any]]:
    reached = {
        at for each in others if each.script.path == outcome.script.path and each is not outcome for at in each.reached
    }
    return [spot for spot in outcome.spots if spot["why"] != "not run" or spot["at"] not in reached]


def _only_in(spots: list[dict[str, Any]], others: list[dict[str, Any]]) -> list[dict[str, Any]]:
    known = {each["digest"] for each in others}
    return [each for each in spots if each["digest"] not in known]


def _of_functions(olds: list[Outcome], news: list[Outcome]) -> Iterator[Doubt]:
    functions = [each for outcome in news for each in outcome.functions]
    seen = {(each["file"], each["line"]) for each in functions if each["seen"]}
    for each in _only_in(functions, [each for outcome in olds for each in outcome.functions]):
        if (each["file"], each["line"]) not in seen:
            message = f"{each['name']} changed and did not run; add the script that calls it with --spark"
            yield _doubt(each["file"], each["line"], message)


def _of_files(outcomes: list[Outcome], base: Path, home: Path, changed: dict[str, list[int]]) -> Iterator[Doubt]:
    loaded = {name for each in outcomes for name in each.loaded}
    opened = {name for each in outcomes for name in each.opened}
    code = "\n".join(_text(root / name) for name in loaded for root in (base, home))
    for name in sorted(changed.keys() - loaded):
        path, old, new = PurePosixPath(name), _text(base / name), _text(home / name)
        if path.suffix == ".py":
            is_job = _OF_SPARK.search(old + new) and not _TEST.search(name)
            if (imports(code, name) or is_job) and _syntax(old) != _syntax(new):
                yield _doubt(
                    name, min(changed[name], default=None), "this changed and did not run; add its script with --spark"
                )
        elif path.name in _SETTINGS or (home / name).is_dir() or _LIBRARIES.search(name):
            yield _doubt(
                name,
                None,
                "this changed, but both dry runs have one set-up; compare two trial runs with --events",
            )
        elif name not in opened and path.suffix not in (".md", ".rst") and _is_named(path, code, opened):
            yield _doubt(name, None, "this changed, and the dry run did not read it; add a --spark whose arguments do")


def _of_importers(outcomes: list[Outcome], base: Path, home: Path, modules: Sequence[str]) -> Iterator[Doubt]:
    loaded = sorted({name for each in outcomes for name in each.loaded})
    before, after = ({name: _text(root / name) for name in loaded} for root in (base, home))
    others = {name: _text(home / name) for name in modules if name not in after and not _TEST.search(name)}
    for name, module in affected_importers(before, after, others):
        yield _doubt(name, None, f"this uses what changed in {module}, and did not run; add its script with --spark")


def _is_named(path: PurePosixPath, code: str, opened: set[str]) -> bool:
    """Or is of a kind with a file that was read, as `prod.yml` is with `dev.yml`."""
    others = map(PurePosixPath, opened)
    return path.name in code or any((each.parent, each.suffix) == (path.parent, path.suffix) for each in others)


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""


def _syntax(code: str) -> str:
    try:
        return ast.dump(ast.parse(code))
    except (SyntaxError, ValueError):
        return code


def _doubt(file: str, line: int | None, message: str) -> Doubt:
    return {"file": file, "line": line, "message": message}
