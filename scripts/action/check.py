"""The step of action.yml that runs `upriver check`, writes the job's summary, and exits as the check does."""

import json
import os
import re
import secrets
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from model.check.markdown import bullets, code

ERROR, UNKNOWN = 1, 4
# Under these, whoever wrote the code either may change the workflow too, or gets no secrets.
MAY_RUN_CODE = ("pull_request", "merge_group", "push", "schedule", "workflow_dispatch")
# The runner's own credentials, and the files through which a step changes those after it.
_WITHHELD = re.compile(r"ACTIONS_.*|(?:GH|GITHUB)_TOKEN|GITHUB_(?:ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)")
_VERDICT = re.compile(r"## Upriver: (safe|changes|breaks|unknown)\n")


class Outcome(NamedTuple):
    verdict: str
    report: str
    exit_code: int


class NotCheckedError(Exception):
    """Its text goes into a comment, where GitHub masks no secret."""


def main() -> int:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    # Names and SQL reach the log, where the runner would obey what looks like one of its commands.
    print(f"::stop-commands::{(resume := secrets.token_hex(16))}", flush=True)
    try:
        outcome = _outcome(event)
    except NotCheckedError as error:
        outcome = Outcome("unknown", f"## Upriver: not checked\n\n{error}{_advice(event)}\n", ERROR)
    print(f"{outcome.report}::{resume}::")
    with tempfile.NamedTemporaryFile(dir=os.environ["RUNNER_TEMP"], suffix=".md", delete=False) as report:
        report.write(outcome.report.encode())
    _append("GITHUB_STEP_SUMMARY", outcome.report)
    _append("GITHUB_OUTPUT", f"verdict={outcome.verdict}\nreport={report.name}\n")
    return outcome.exit_code


def _outcome(event: dict[str, Any]) -> Outcome:
    arguments, pathspecs = _words("args"), _words("changed")
    runs_code = any(word.partition("=")[0] == "--spark" for word in arguments)
    if runs_code and (trigger := os.environ["GITHUB_EVENT_NAME"]) not in MAY_RUN_CODE:
        raise NotCheckedError(f"`--spark` would run the change's code with the secrets of {code(trigger)}.")
    if not pathspecs:
        return _checked(arguments)
    changed = _changed_files(event, pathspecs)
    # A link may lead to any of the runner's files, and the answer quotes what it cannot parse.
    files = [file for file in changed if file.is_file() and not file.is_symlink()]
    if files:
        outcome = _checked([*arguments, "--", *(str(file.absolute()) for file in files)])
    else:
        outcome = Outcome("safe", f"## Upriver: safe\n\nNo file of {code(shlex.join(pathspecs))} changes.\n", 0)
    unread = [file for file in changed if file not in files]
    return _doubting(unread, outcome if files else None) if unread else outcome


def _words(name: str) -> list[str]:
    try:
        return shlex.split(os.environ[f"CHECK_{name.upper()}"].replace("\\\n", ""))
    except ValueError as error:
        raise NotCheckedError(f"The input `{name}` cannot be read. {error}.") from None


def _changed_files(event: dict[str, Any], pathspecs: list[str]) -> list[Path]:
    base = event.get("pull_request", {}).get("base", {}).get("sha") or event.get("merge_group", {}).get("base_sha")
    if not base:
        raise NotCheckedError("The input `changed` needs a pull request or a merge queue.")
    # Compared with the head, and not with HEAD, which GitHub has merged with later commits of the base branch.
    head = event.get("pull_request", {}).get("head", {}).get("sha", "HEAD")
    if subprocess.run(["git", "merge-base", "--is-ancestor", head, "HEAD"]).returncode:
        raise NotCheckedError("The pull request's commits are not checked out. Give the checkout `fetch-depth: 0`.")
    diff = ["git", "diff", "-z", "--name-only", "--find-renames", "--relative", f"{base}...{head}", "--", *pathspecs]
    known = ["git", "ls-files", "--error-unmatch", f"--with-tree={base}", "--", *pathspecs]
    listed = subprocess.run(diff, stdout=subprocess.PIPE)
    if listed.returncode:
        raise NotCheckedError("Git cannot compare the change with its base. Give the checkout `fetch-depth: 0`.")
    # A mistyped pathspec would pass every change.
    if subprocess.run(known, stdout=subprocess.DEVNULL).returncode:
        raise NotCheckedError("A pathspec of the input `changed` matches no file. The job's log names it.")
    return [Path(os.fsdecode(name)) for name in listed.stdout.split(b"\0") if name]


def _checked(arguments: list[str]) -> Outcome:
    if not os.environ["UPRIVER_URL"]:
        raise NotCheckedError("The input `url` is empty.")
    # Isolated, since the checkout and its PYTHONPATH may have a package with the name of one of Upriver's.
    done = subprocess.run(
        [sys.executable, "-I", "-m", "collector", "check", "--format", "markdown", *arguments],
        env={name: value for name, value in os.environ.items() if not _WITHHELD.fullmatch(name)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
    if not (heading := _VERDICT.match(done.stdout)):
        raise NotCheckedError("The check gave no verdict in Markdown. The job's log says why.")
    return Outcome(heading[1], done.stdout, done.returncode)


def _doubting(unread: list[Path], rest: Outcome | None) -> Outcome:
    """Whatever a deleted script wrote may no longer be written."""
    verdict = rest.verdict if rest and rest.verdict != "safe" else "unknown"
    listed = bullets([code(str(file)) for file in unread])
    report = f"## Upriver: {verdict}\n\nThese files are deleted or are links, so review them yourself:\n\n{listed}\n"
    if rest:
        report += _VERDICT.sub(r"\n### The other files: \1\n", rest.report, count=1)
    return Outcome(verdict, report, (rest and rest.exit_code) or UNKNOWN)


def _advice(event: dict[str, Any]) -> str:
    if not (pull := event.get("pull_request")) or os.environ["UPRIVER_TOKEN"]:
        return ""
    if os.environ.get("GITHUB_ACTOR") == "dependabot[bot]":
        return " Dependabot gets only its own secrets. Add Upriver's token to those."
    if (pull["head"]["repo"] or {}).get("id") != pull["base"]["repo"]["id"]:
        return " A fork gets no secrets. Once you have read the change, push it to a branch of this repository."
    return ""


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


if __name__ == "__main__":
    sys.exit(main())
