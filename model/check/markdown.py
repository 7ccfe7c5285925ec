"""The check's answer as a comment on a pull request. Names and SQL stay text, and notify nobody."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from model.output.check import Check, CheckedChange
from model.output.formats import as_text
from model.output.lineage import AffectedExposure, Basis, LeftOut

HEADLINES = {
    "safe": "Nothing that is used changes.",
    "changes": "Something that is used gets other values or rows.",
    "breaks": "Something that is used is dropped, renamed or retyped.",
    "unknown": "Upriver cannot tell that this is safe.",
}
_KINDS = {
    "dropped": "is dropped",
    "renamed": "is renamed",
    "retyped": "gets another type",
    "expression": "gets other values",
    "rows": "gets other rows",
    "fails": "has a job that fails",
}
MOST_LISTED = 15
# GitHub refuses a comment of more than 65,536 characters.
LONGEST_COMMENT = 60_000


def as_markdown(check: Check) -> str:
    doubts = [f"{code(doubt['at']) + ': ' if doubt['at'] else ''}{code(doubt['reason'])}" for doubt in check["doubts"]]
    unused = [f"{code(change)} {what_happens(change)}" for change in check["changes"] if change["verdict"] == "safe"]
    blocks = [
        f"## Upriver: {check['verdict']}\n\n{HEADLINES[check['verdict']]}",
        *(["**Reasons for doubt**\n\n" + bullets(doubts)] if doubts else []),
        *("\n".join(_lines(change)) for change in check["changes"] if change["verdict"] != "safe"),
        *(["**Changed, and used by nothing**\n\n" + bullets(unused)] if unused else []),
        *fine_print(check, code),
        *([left_out_text(check["leftOut"])] if "leftOut" in check else []),
        *(["Some of this is hidden from the token that was used."] if check.get("concealed") else []),
    ]
    text = ""
    for block in blocks:
        if len(text) + len(block) > LONGEST_COMMENT:
            return f"{text}The rest does not fit in a comment. `upriver check` lists all of it.\n"
        text += f"{block}\n\n"
    return text[:-1]


def fine_print(check: Check, show: Callable[[Any], str] = str) -> Iterator[str]:
    """What `safe` rests on, and what it does not cover."""
    if check["verdict"] == "safe":
        yield rests_on(check["basis"], of_readers=bool(check["changes"]), show=show)
        yield from (f"It does not see {each}." for each in check["unseen"])


def rests_on(basis: Basis, *, of_readers: bool = True, show: Callable[[Any], str] = str) -> str:
    """What an all-clear rests on. Where nothing changes, that is the recorded code and not its readers."""
    when = f"as of {basis['asOf'][:16].replace('T', ' ')} UTC" if basis["asOf"] else "with no run recorded"
    if not of_readers:
        return f"This rests on the recorded code, {when}."
    kinds = ", ".join(f"{show(kind)} {count}" for kind, count in basis["readers"].items()) or "none"
    return f"This rests on the readers known for these tables ({kinds}), {when}."


def left_out_text(left_out: LeftOut) -> str:
    counts = {"table": left_out["tables"], "job": left_out["jobs"]}
    listed = " and ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count)
    return f"Left out as outside production: {listed}. `--environment all` takes them in."


def facts(change: CheckedChange, show: Callable[[Any], str]) -> dict[str, list[str]]:
    """What is worth saying of a change, by label."""

    def reached(thing: Any, name: Any) -> str:
        return show(name) + (" (possibly)" if thing["possible"] else "")

    owners = [*(owner["name"] for owner in change["owners"]), *(o for e in change["exposures"] for o in e["owners"])]
    found = {
        "before": [show(change["before"])] if change["before"] else [],
        "after": [show(change["after"])] if change["after"] else [],
        "line": [show(line)] if (line := change.get("line")) else [],
        "reaches": [reached(item, item) for item in change["reaches"]],
        "used by": [show(job) + how_it_reads(job, show) for job in change["readers"]],
        "owners": [show(owner) for owner in dict.fromkeys(owners)],
    }
    return {label: items for label, items in found.items() if items}


def harm_to_exposures(change: CheckedChange, show: Callable[[Any], str]) -> list[str]:
    """Such as: breaks the chart Revenue by region, on the Finance dashboard."""
    verb = "break" if change["kind"] in ("dropped", "renamed", "retyped") else "change"
    return _cut([harm_to(exposure, verb, show) for exposure in change["exposures"]])


def harm_to(exposure: AffectedExposure, verb: str, show: Callable[[Any], str]) -> str:
    kind, boards = exposure["type"] or "exposure", [*map(show, exposure["dashboards"])]
    # A type is whatever people typed.
    kind = kind.replace("_", " ") if re.fullmatch(r"[A-Za-z_ -]{1,40}", kind) else show(kind)
    listed = " and ".join(filter(None, (", ".join(boards[:-1]), *boards[-1:])))
    where = f", on the {listed} dashboard{'s' * (len(boards) > 1)}" if boards else ""
    return f"{f'may {verb}' if exposure['possible'] else f'{verb}s'} the {kind} {show(exposure['name'])}{where}"


def how_it_reads(reader: Any, show: Callable[[Any], str]) -> str:
    if not reader.get("lastSeen"):
        return ""
    columns = [
        *(show(as_text(use).removeprefix(f"{use['name']}.")) for use in reader["uses"]),
        *["perhaps any column"] * reader["possiblyAll"],
    ]
    used = " ".join(_cut(columns)) or "rows"
    return f" ({'possibly; ' * reader['possible']}{used}; last seen {reader['lastSeen'][:10]})"


def _lines(change: CheckedChange) -> Iterator[str]:
    yield f"### {code(change)} {what_happens(change)}: {change['verdict'] or 'hidden'}\n"
    yield from (f"- {label.capitalize()}: {', '.join(_cut(items))}" for label, items in facts(change, code).items())
    yield from (f"- It {harm}" for harm in harm_to_exposures(change, code))


def what_happens(change: CheckedChange) -> str:
    return _KINDS.get(change["kind"], "changes")


def bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in _cut(items))


def _cut(items: Sequence[str]) -> list[str]:
    return [*items[:MOST_LISTED], *([f"and {len(items) - MOST_LISTED} more"] if len(items) > MOST_LISTED else [])]


def code(value: Any) -> str:
    """Nothing in a code span is markup. Its fence is longer than any run of backticks in it."""
    text = "".join(character if character.isprintable() else " " for character in as_text(value)[:500]) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
