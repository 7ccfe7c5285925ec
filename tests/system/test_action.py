"""The steps of action.yml, run as GitHub's runner would, against a real collector and a stand-in for GitHub's API."""

import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from tests.support.collector import PATIENCE, environment

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PLATFORM = ROOT / "tests/data/platform"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"] if "run" in step}
DBT, SPARK = "postgres://127.0.0.1:5530", "postgres://localhost:5530"
FLAGS = {"token": "a-token-of-the-collector", "aliases": [{"namespace": DBT, "same_as": {"namespace": SPARK}}]}
OPTIONS = f"--dialect postgres --namespace {DBT} --database shop"
BOT, PERSON = {"login": "github-actions[bot]", "type": "Bot"}, {"login": "ann", "type": "User"}


def sql(name):
    return (PLATFORM / f"changes/{name}.sql").read_text()


class GitHub(BaseHTTPRequestHandler):
    """The comments of pull request 7, for a workflow's token, a fork's and a person's."""

    def answer(self):
        comments, address = self.server.comments, urlsplit(self.path)
        token = self.headers["Authorization"].removeprefix("Bearer ")
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if len(sent.get("body", "")) > 65_536:
            return self.reply(422, {"message": "Body is too long"})
        match self.command, address.path.removeprefix("/api/v3").split("/")[1:]:
            case "GET", ["user"] if token == "personal":
                return self.reply(200, PERSON)
            case "GET", ["repos", "shop", "data", "issues", "7", "comments"]:
                query = {name: int(value) for name, [value] in parse_qs(address.query).items()}
                size, page = min(query.get("per_page", 30), 100), query.get("page", 1)
                more = f'<http://{self.headers["Host"]}{address.path}?per_page={size}&page={page + 1}>; rel="next"'
                link = more if len(comments) > page * size else None
                return self.reply(200, comments[(page - 1) * size : page * size], link)
            case "POST", ["repos", "shop", "data", "issues", "7", "comments"] if token != "read-only":
                comments.append({"id": len(comments), "user": PERSON if token == "personal" else BOT, **sent})
                return self.reply(201, comments[-1])
            case "PATCH", ["repos", "shop", "data", "issues", "comments", number] if token != "read-only":
                comments[int(number)] |= sent
                return self.reply(200, comments[int(number)])
        return self.reply(403, {"message": "Resource not accessible by integration"})

    do_GET = do_POST = do_PATCH = answer

    def reply(self, status, body, link=None):
        self.send_response(status)
        if link:
            self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def evaluated(text, context):
    """Of GitHub's expressions, action.yml uses only names and `&&`."""

    def value(found):
        values = [context[name.strip()] for name in found[1].split("&&")]
        return str(values[-1]) if all(values) else ""

    return re.sub(r"\$\{\{(.*?)\}\}", value, text)


def run_step(name, context, workspace, **env):
    step = STEPS[name]
    assert "${{" not in step["run"], "what a user wrote would become shell code"
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=workspace / evaluated(step.get("working-directory", "."), context),
        env=environment(**env, **{name: evaluated(value, context) for name, value in step["env"].items()}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=5 * PATIENCE,
    )


@pytest.fixture(scope="module")
def runner(tmp_path_factory, collector):
    """A runner that has fetched the action, without the built page, and has run its step that installs."""
    recordings = (gzip.decompress(file.read_bytes()) for file in sorted((PLATFORM / "events").iterdir()))
    collector.send(json.loads(line) for recording in recordings for line in recording.splitlines())
    action, temp = tmp_path_factory.mktemp("action") / "upriver", tmp_path_factory.mktemp("temp")
    shutil.copytree(
        ROOT, action, ignore=shutil.ignore_patterns(".*", "static", "node_modules", "tests", "upriver-data")
    )
    env = {"RUNNER_TEMP": str(temp), "GITHUB_ACTION_PATH": str(action)}
    done = run_step("install", {"github.action_path": action}, temp, **env)
    assert done.returncode == 0, done.stdout
    return env


class PullRequest:
    def __init__(self, folder, github, runner, collector):
        self.folder, self.comments, self.runner = folder, github.comments, runner
        self.api = f"http://127.0.0.1:{github.server_port}/api/v3"
        self.inputs = {"url": collector.url, "token": FLAGS["token"], "args": OPTIONS, "changed": "*.sql"}
        self.git("init")
        self.base = self.commit({"ltv.sql": sql("unchanged"), "fct.sql": sql("unchanged_fct")})

    def git(self, *words):
        who = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com")
        return subprocess.run(["git", *who, *words], cwd=self.folder, check=True, capture_output=True, text=True).stdout

    def commit(self, files):
        for name, text in files.items():
            (file := self.folder / name).parent.mkdir(exist_ok=True)
            file.unlink() if text is None else file.write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change")
        self.head = self.git("rev-parse", "HEAD").strip()
        return self.head

    def job(self, inputs=(), *, trigger="pull_request", is_fork=False, github_token="workflow"):
        temp = Path(mkdtemp(dir=self.runner["RUNNER_TEMP"]))
        base, head = {"sha": self.base, "repo": {"id": 1}}, {"sha": self.head, "repo": {"id": 1 + is_fork}}
        pull = {"number": 7, "base": base, "head": head} if trigger.startswith("pull_request") else None
        (temp / "event").write_text(json.dumps({"pull_request": pull} if pull else {trigger: {"base_sha": self.base}}))
        github = {"API_URL": self.api, "SERVER_URL": "https://github.example", "REPOSITORY": "shop/data", "RUN_ID": "9"}
        github |= {"WORKFLOW": "lineage", "JOB": "check", "EVENT_NAME": trigger, "EVENT_PATH": temp / "event"}
        github |= {"OUTPUT": temp / "output", "STEP_SUMMARY": temp / "summary"}
        env = self.runner | {f"GITHUB_{name}": str(value) for name, value in github.items()}
        env["PYTHONPATH"] = str(self.folder)
        context = {"github.token": github_token, "github.event.pull_request": pull, "!cancelled()": True}
        for name, declared in ACTION["inputs"].items():
            default = evaluated(declared.get("default", ""), context)
            context[f"inputs.{name}"] = (self.inputs | dict(inputs)).get(name, default)
        check = run_step("check", context, self.folder, **env)
        assert (temp / "output").exists(), check.stdout
        context |= dict(f"steps.check.outputs.{line}".split("=") for line in (temp / "output").read_text().splitlines())
        log = check.stdout
        if evaluated(STEPS["comment"]["if"], context):
            comment = run_step("comment", context, self.folder, **env)
            assert comment.returncode == 0, comment.stdout
            log += comment.stdout
        verdict = evaluated(ACTION["outputs"]["verdict"]["value"], context)
        return SimpleNamespace(result=(verdict, check.returncode), summary=(temp / "summary").read_text(), log=log)


@pytest.fixture
def pull(tmp_path, runner, collector):
    with HTTPServer(("127.0.0.1", 0), GitHub) as github:
        github.comments = []
        threading.Thread(target=github.serve_forever, args=(0.05,), daemon=True).start()
        yield PullRequest(tmp_path, github, runner, collector)
        github.shutdown()


def test_actionlint_accepts_the_manuals_workflow_and_the_steps(tmp_path):
    """It looks into the steps of a workflow only, so those of the action are given to it as one."""
    manual = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/guides/ci.md").read_text(), re.DOTALL)[1]
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    (workflows / "manual.yml").write_text(re.sub(r"OWNER/upriver@\S+", "./", manual))
    (workflows / "steps.yml").write_text(yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}))
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    assert "uses: ./" in (workflows / "manual.yml").read_text()


def test_the_page_is_not_built(runner):
    [installed] = Path(runner["RUNNER_TEMP"]).glob("upriver/lib/*/site-packages/collector")
    assert not (installed / "static").exists()
    assert not Path(runner["GITHUB_ACTION_PATH"], "collector/static").exists()


def test_one_comment_follows_the_pull_request_among_many_others(pull):
    pull.comments += [{"id": n, "user": BOT, "body": "Coverage fell."} for n in range(230)]
    pull.commit({"ltv.sql": sql("times100")})
    job = pull.job()
    assert job.result == ("changes", 3)
    assert "cfo_dashboard" in job.summary
    assert job.summary in pull.comments[230]["body"]
    pull.comments.insert(0, {"id": 0, "user": PERSON, "body": pull.comments[230]["body"]})
    pull.comments.append({"id": 0, "user": BOT, "body": "Coverage rose."})
    for number, comment in enumerate(pull.comments):
        comment["id"] = number
    before = [comment["body"] for comment in pull.comments]

    head = pull.commit({"ltv.sql": "-- As it was.\n" + sql("unchanged")})
    assert pull.job().result == ("safe", 0)
    assert [n for n, (a, b) in enumerate(zip(before, pull.comments, strict=True)) if a != b["body"]] == [231]
    assert all(text in pull.comments[231]["body"] for text in ("Upriver: safe", head, "/shop/data/actions/runs/9"))


def test_named_checks_keep_a_comment_each_also_with_a_persons_token(pull):
    for name in ("a --> b", "a", "a --> b"):
        assert pull.job({"name": name, "github-token": "personal"}).result == ("safe", 0)
    assert [comment["body"].count("-->") for comment in pull.comments] == [1, 1]


def test_arguments_and_the_names_of_files_stay_text(pull):
    name = "-- $(touch ran) `touch ran` 'é'.sql"
    pull.commit({f"jobs/{name}": sql("alter_drop"), "jobs/model.py": "raise ImportError", "model.py": "raise OSError"})
    assert pull.job({"working-directory": "jobs"}).result == ("breaks", 3)
    job = pull.job({"changed": "", "args": f"{OPTIONS} \\\n ltv.sql --target '$(touch ran)'; touch ran"})
    assert job.result == ("unknown", 1)
    assert not list(pull.folder.rglob("ran"))


def test_the_log_obeys_no_command_in_the_sql(pull):
    pull.commit({"ltv.sql": sql("times100").replace("100", "length('##[error]x')")})
    assert re.fullmatch(r"::stop-commands::(\w+)\n.*##\[error\]x.*\n::\1::\n", pull.job().log, re.DOTALL)


def test_any_arguments_of_the_check_are_passed_on(pull):
    pull.commit({"ltv.sql": sql("times100")})
    assert pull.job({"changed": "", "args": f"{OPTIONS} ltv.sql --fail-on breaks"}).result == ("changes", 0)


def test_a_dbt_project(pull):
    manifest = gzip.decompress((PLATFORM / "artifacts/manifest.json.gz").read_bytes()).decode()
    pull.commit({"target/manifest.json": manifest.replace("> 0", "> 1")})
    job = pull.job({"changed": "", "args": "--dbt target"})
    assert (job.result, "fct_orders` gets other rows" in job.summary) == (("changes", 3), True)


def test_trial_runs(pull):
    events = gzip.decompress((PLATFORM / "events/1-first-build.jsonl.gz").read_bytes()).decode()
    pull.commit({"base.jsonl": events, "head.jsonl": events.replace("> 0", "> 1")})
    job = pull.job({"changed": "", "args": "--events head.jsonl --base-events base.jsonl"})
    assert (job.result, "fct_orders` gets other rows" in job.summary) == (("changes", 3), True)


def test_a_spark_job_runs_without_the_tokens(pull):
    job = f"""if 1:
        import os
        from pyspark.sql import SparkSession

        assert not {{"workflow", "{FLAGS["token"]}"}} & set(os.environ.values()) and "GITHUB_OUTPUT" not in os.environ
        SparkSession.builder.getOrCreate().range(3).write.mode("overwrite").parquet("/lake/numbers")
    """
    pull.commit({"job.py": job})
    pull.commit({"job.py": f"# Three numbers.\n{job}"})
    done = pull.job(
        {"changed": "", "args": shlex.join(["--spark", "job.py", "--base", "HEAD^", "--python", sys.executable])}
    )
    assert done.result == ("safe", 0), done.log


def test_a_merge_queue_and_a_job_without_githubs_token_get_only_the_summary(pull):
    pull.commit({"ltv.sql": sql("times100")})
    for job in (pull.job(trigger="merge_group"), pull.job({"github-token": ""})):
        assert (job.result, "cfo_dashboard" in job.summary, pull.comments) == (("changes", 3), True, [])


def test_a_fork_fails_and_is_told_why(pull):
    pull.commit({"ltv.sql": sql("times100")})
    job = pull.job({"token": ""}, is_fork=True, github_token="read-only")
    assert (job.result, pull.comments) == (("unknown", 1), [])
    assert "A fork gets no secrets" in job.summary
    assert "::warning::GitHub answered 403" in job.log


@pytest.mark.parametrize(
    ("inputs", "trigger", "reason"),
    [
        ({"args": "--spark=job.py --base main"}, "pull_request_target", "would run the change's code"),
        ({"args": "--spark job.py --base main"}, "workflow_run", "would run the change's code"),
        ({"args": "--target 'open"}, "pull_request", "`args` cannot be read"),
        ({"args": "--help"}, "pull_request", "gave no verdict"),
        ({"changed": "*.sql modles/"}, "pull_request", "matches no file"),
        ({"url": ""}, "pull_request", "`url` is empty"),
        ({}, "push", "needs a pull request"),
    ],
)
def test_what_cannot_be_checked_fails(pull, inputs, trigger, reason):
    pull.commit({"ltv.sql": sql("times100")})
    job = pull.job(inputs, trigger=trigger)
    assert (job.result, reason in job.summary) == (("unknown", 1), True)


def test_a_checkout_without_the_change_or_its_base_fails(pull):
    pull.commit({"ltv.sql": sql("times100")})
    pull.git("checkout", pull.base)
    assert pull.job(trigger="pull_request_target").result == ("unknown", 1)
    pull.git("checkout", pull.head)
    pull.base = "1" * 40
    assert "`fetch-depth: 0`" in pull.job().summary


def test_a_deleted_file_and_a_link_are_doubts_and_a_moved_file_is_checked(pull):
    pull.commit({"fct.sql": None, "moved.sql": sql("unchanged_fct")})
    assert pull.job().result == ("safe", 0)
    os.symlink(PLATFORM / "changes/alter_drop.sql", pull.folder / "link.sql")
    pull.commit({"ltv.sql": None})
    job = pull.job()
    assert job.result == ("unknown", 4)
    assert "- `link.sql`\n- `ltv.sql`\n\n### The other files: safe" in job.summary


def test_a_long_report_is_cut_to_fit_a_comment(pull, tmp_path_factory):
    (report := tmp_path_factory.mktemp("report") / "long.md").write_text("- `a line @of text`\n" * 9000)
    (event := report.with_name("event")).write_text(json.dumps({"pull_request": {"number": 7, "head": {"sha": "1"}}}))
    context = {"inputs.github-token": "workflow", "inputs.name": "", "steps.check.outputs.report": report}
    env = {f"GITHUB_{name}": "shop/data" for name in ("WORKFLOW", "JOB", "SERVER_URL", "REPOSITORY", "RUN_ID")}
    run_step("comment", context, pull.folder, **pull.runner, **env, GITHUB_API_URL=pull.api, GITHUB_EVENT_PATH=event)
    assert "text`\n\nThe rest is in the job's summary." in pull.comments[0]["body"]
