"""`upriver token`, which works on the data folder; a running collector notices at once."""

from contextlib import suppress
from typing import Annotated

import typer

from collector.auth.tokens import ROLES, Tokens
from collector.cli.admin import DataFolder
from collector.cli.client import Json, print_raw
from collector.cli.terminal import note, table
from collector.config import settings
from model.errors import InvalidError
from model.times import duration, instant, now

app = typer.Typer(help="Create, list and revoke bearer tokens.", no_args_is_help=True, rich_markup_mode=None)
TokenName = Annotated[str, typer.Argument(help="What to call it; edits made with it carry this name.")]


@app.command()
def create(
    name: TokenName,
    role: Annotated[list[str], typer.Option(help="ingest, read or admin; may be given several times.")],
    namespace: Annotated[list[str] | None, typer.Option(help="Limit it to these namespaces; * is any text.")] = None,
    expires: Annotated[str | None, typer.Option(help="After how long, such as 90d, or when, in RFC 3339.")] = None,
    data: DataFolder = None,
) -> None:
    """Print a new token. From then on, the collector answers nobody without one."""
    asked = {part for each in role for part in each.split(",")}
    if unknown := asked.difference(ROLES):
        raise InvalidError(f"{', '.join(sorted(unknown))} is no role; there are {', '.join(ROLES)}")
    tokens, roles = Tokens(settings.load(data=data).tokens_path), [each for each in ROLES if each in asked]
    print(tokens.create(name, roles, namespace or [], None if expires is None else _expiry(expires)))
    note("Keep it now: only its hash is stored.")


def _expiry(text: str) -> int:
    for read in (instant, lambda text: now() + duration(text)):
        with suppress(ValueError):
            return read(text)
    raise InvalidError("--expires is neither a duration such as 90d nor an RFC 3339 time")


@app.command("list")
def list_tokens(as_json: Json = False, data: DataFolder = None) -> None:
    """List the tokens, revoked and expired ones too, with the last use of each.

    The last use is known to the minute. It is kept in a folder beside the tokens' file, and is missing if that place is
    read-only.
    """
    fields = ("name", "roles", "namespaces", "created", "expires", "revoked")
    tokens = Tokens(settings.load(data=data).tokens_path)
    rows = [
        {field: getattr(token, field) for field in fields} | {"lastUsed": tokens.last_used(token)}
        for token in tokens.all()
    ]
    if as_json:
        print_raw(rows)
    else:
        table(rows, (*fields, "lastUsed"))


@app.command()
def revoke(name: TokenName, data: DataFolder = None) -> None:
    """Stop a token from working."""
    Tokens(settings.load(data=data).tokens_path).revoke(name)
    print(f"Revoked {name}")
