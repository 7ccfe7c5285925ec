"""The step of action.yml that keeps one comment on the pull request. The verdict does not depend on it."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2

# GitHub refuses a comment of more than 65,536 characters.
LONGEST_REPORT = 64_000


def main() -> None:
    env = os.environ
    pull = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
    marker = f"<!-- upriver {quote('/'.join((env['GITHUB_WORKFLOW'], env['GITHUB_JOB'], env['CHECK_NAME'])))} -->\n"
    run = f"{env['GITHUB_SERVER_URL']}/{env['GITHUB_REPOSITORY']}/actions/runs/{env['GITHUB_RUN_ID']}"
    report = _fitted(Path(env["CHECK_REPORT"]).read_text(encoding="utf-8"))
    body = f"{marker}{report}\nChecked at {pull['head']['sha']} in [this run]({run}).\n"
    headers = {"Authorization": f"Bearer {env['GITHUB_TOKEN']}", "Accept": "application/vnd.github+json"}
    try:
        with httpx2.Client(base_url=env["GITHUB_API_URL"], headers=headers, timeout=30) as github:
            _keep(github, f"/repos/{env['GITHUB_REPOSITORY']}/issues", pull["number"], marker, body)
    except httpx2.HTTPStatusError as error:
        status = error.response.status_code
        advice = " A comment needs `pull-requests: write`, which a fork does not get." if status in (403, 404) else ""
        print(f"::warning::GitHub answered {status}, so the result is only in the job's summary.{advice}")
    except httpx2.TransportError as error:
        print(f"::warning::GitHub did not answer ({type(error).__name__}), so the result is only in the job's summary.")


def _fitted(report: str) -> str:
    """Cut at the end of a line, since half a code span would be markup."""
    if len(report) <= LONGEST_REPORT:
        return report
    return report[:LONGEST_REPORT].rpartition("\n")[0] + "\n\nThe rest is in the job's summary.\n"


def _keep(github: httpx2.Client, issues: str, number: int, marker: str, body: str) -> None:
    # Anyone can write the marker. A workflow's or an app's token has no user, and comments as a bot.
    user = github.get("/user")
    author = {"login": user.json()["login"]} if user.is_success else {"type": "Bot"}
    for comment in _comments(github, f"{issues}/{number}/comments"):
        if comment["body"].startswith(marker.strip()) and author.items() <= (comment["user"] or {}).items():
            github.patch(f"{issues}/comments/{comment['id']}", json={"body": body}).raise_for_status()
            return
    github.post(f"{issues}/{number}/comments", json={"body": body}).raise_for_status()


def _comments(github: httpx2.Client, path: str) -> Iterator[dict[str, Any]]:
    address: str | None = f"{path}?per_page=100"
    while address:
        page = github.get(address).raise_for_status()
        yield from page.json()
        address = page.links.get("next", {}).get("url")


if __name__ == "__main__":
    main()
