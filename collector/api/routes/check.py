"""What a change of SQL, of a dbt project or of any job would do to what is recorded."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from collector.api import answering
from collector.api.answering import Body, Depth, Environment, Nodes
from collector.api.routes.sql import SqlSetting, refuse_if_long
from collector.queries import lineage
from collector.queries.check import Project, Question, check
from collector.queries.trials import Trials
from model.check.markdown import as_markdown
from model.dbt.settings import settings_of
from model.errors import InvalidError
from model.events.redaction import redact_sql
from model.output.check import Check

router = APIRouter()


class DbtModel(Body):
    table: str = Field(min_length=1, description="As dbt-ol names it: `database.schema.alias`.")
    sql: str | None = Field(description="Its `compiled_code`; null if it was not compiled.")
    language: Literal["sql", "python"] = "sql"


class DbtProject(Body):
    name: str | None = Field(None, description="With it, a recorded model that is not listed counts as deleted.")
    models: list[DbtModel] = Field(min_length=1, description="Models and snapshots, each after those that it reads.")
    inputs: list[str] = Field([], description="The tables of its sources and seeds.")
    seeds: dict[str, list[str]] = Field({}, description="For a seed's table, the columns that its file has.")
    invocation: str | None = Field(None, alias="invocationId", description="The manifest's, which models may hold.")
    configs: dict[str, dict[str, Any]] = Field({}, description="For a model's or a seed's table, its `config`.")
    checksums: dict[str, str] = Field({}, description="For a seed's table, the manifest's checksum of its file.")

    def project(self, models: list[tuple[str, str | None, str]]) -> Project:
        settings = {table: settings_of(config, self.checksums.get(table)) for table, config in self.configs.items()}
        return Project(self.name, models, self.inputs, self.seeds, self.invocation, settings)


class CheckRequest(SqlSetting):
    sql: str | list[str] | None = Field(None, description="A script, or several that are judged together.")
    target: str | None = Field(None, description="The table that a bare SELECT fills.")
    dbt: DbtProject | None = Field(None, description="A compiled dbt project, in place of `sql`.")
    events: list[Any] | None = Field(None, description="The OpenLineage events of a trial run of the change.")
    base_events: list[Any] | None = Field(None, alias="baseEvents", description="Those of a trial run without it.")
    rename: dict[str, str] = Field({}, description="Parts of the trials' dataset names, each with production's.")

    def question(self, request: Request) -> Question:
        if [self.sql not in (None, []), self.dbt is not None, bool(self.events)].count(True) != 1:
            raise InvalidError("give one of `sql`, `dbt` and `events`")
        if bool(self.events) != (self.base_events is not None) or (self.rename and not self.events):
            raise InvalidError("`events` needs `baseEvents`, and only those take `rename`")
        if self.events:
            trials = Trials(self.events, self.base_events or (), self.rename)
            return Question(self.dialect, self.namespace, self.database, trials=trials)
        scripts = [self.sql] if isinstance(self.sql, str) else self.sql or []
        models = [(model.table, model.sql, model.language) for model in dbt.models] if (dbt := self.dbt) else []
        for text in ("".join(scripts), *(code or "" for _, code, _ in models)):
            refuse_if_long(request, text)
        # As the recorded code is, so that the two compare equal and no answer can quote a secret.
        scripts = [redact_sql(script) for script in scripts]
        models = [(table, code and redact_sql(code), language) for table, code, language in models]
        project = dbt.project([*models]) if dbt else None
        return Question(self.dialect, self.namespace, self.database, scripts, self.target, project)


@router.post("/check", tags=["Lineage"], response_model=Check, responses={200: {"content": {"text/markdown": {}}}})
def post_check(
    request: Request,
    proposal: CheckRequest,
    depth: Depth = lineage.DEPTH,
    limit: Nodes = lineage.NODES,
    environment: Environment = "production",
    format: Literal["json", "markdown"] = "json",
) -> Response:
    """Compares changed SQL with the recorded SQL, or two trial runs, and judges the differences by what they reach."""
    answering.within(request, depth=depth, nodes=limit)
    question = proposal.question(request)._replace(everywhere=environment == "all")
    found = answering.ask(request, lambda context: context.scope.conceal(check(context, question, depth, limit)))
    if format == "markdown":
        return answering.with_omissions(Response(as_markdown(found), media_type="text/markdown"), found)
    return answering.with_omissions(answering.as_json(found), found)
