"""Every setting, declared once: each is a flag of `serve`, an `UPRIVER_*` variable and a key of `upriver.toml`."""

import tomllib
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from collector.config.oidc import SignOnSettings
from model.datasets.conventions import Conventions
from model.errors import InvalidError
from model.times import duration

FILE = "upriver.toml"
FORGET_USES_AFTER = "100d"
DEFAULT_DATA = Path("upriver-data")
Happening = Literal["runFailed", "testFailed", "schemaChanged", "mappingChanged"]
WebhookFormat = Literal["upriver", "slack", "teams"]
_CHAT_HOSTS: dict[str, WebhookFormat] = {
    ".hooks.slack.com": "slack",
    ".api.powerplatform.com": "teams",
    ".webhook.office.com": "teams",
}


def _is_duration(text: str) -> str:
    duration(text)
    return text


def _is_address(url: str) -> str:
    try:
        usable = bool((parts := urlsplit(url)).hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        # The rest of a webhook's address is often a secret.
        raise ValueError("it needs a host, and its port must be a number from 1 to 65535")
    return url


Duration = Annotated[str, AfterValidator(_is_duration)]
Port = Annotated[int, Field(ge=1, le=65535)]
Limit = Annotated[int, Field(ge=1)]


class Webhook(BaseModel):
    """A few seconds after an event of a kind in `on`, the `url` gets a POST with `id`, `type`, `time`, `runId`, `job`,
    the `datasets` concerned, the `affected` ones downstream, their `owners`, and the `error`, `testFailures`,
    `schemaChange` or `mappingChange`. `testFailed` comes once for each test run and table.

    `Upriver-Signature` is `sha256=` and the hex HMAC-SHA256, under the `secret`, of the `Upriver-Timestamp` header, a
    dot and the body. Anything but a 2xx is retried for a day, at growing intervals and across restarts, so use `id` to
    drop a repeat. A rebuild fires nothing.

    With the `format` `"slack"` or `"teams"`, the address gets a short message instead, and needs no `secret`. That is
    the default for `hooks.slack.com`, `*.api.powerplatform.com` and `*.webhook.office.com`.
    """

    model_config = ConfigDict(extra="forbid")

    url: Annotated[str, AfterValidator(_is_address)] = Field(pattern=r"^https?://[\w.\[\]:@%-]+([/?]\S*)?$")
    secret: str | None = Field(None, min_length=1)
    on: list[Happening] = ["runFailed", "testFailed", "schemaChanged", "mappingChanged"]
    format: WebhookFormat | None = None

    @model_validator(mode="after")
    def _has_a_format(self) -> Self:
        host = f".{urlsplit(self.url).hostname}"
        self.format = self.format or next((name for end, name in _CHAT_HOSTS.items() if host.endswith(end)), "upriver")
        if self.format == "upriver" and not self.secret:
            raise ValueError("a webhook needs a `secret`, unless its `format` is slack or teams")
        return self


class Settings(BaseSettings, SignOnSettings, Conventions):
    model_config = SettingsConfigDict(env_prefix="UPRIVER_", extra="forbid", env_ignore_empty=True)

    config: Path | None = Field(
        None, description=f"The settings file. Default: {FILE} here, or else in the data folder."
    )
    data: Path = Field(DEFAULT_DATA, description="The data folder: journal, tokens and the managed Neo4j.")
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: Port = Field(5000, description="The port to listen on.")
    demo: bool = Field(False, description="Load an example platform at the start.")
    role: Literal["collector", "gateway", "reader"] = Field(
        "collector", description="A gateway only publishes events to Kafka; a reader only answers questions."
    )
    collector_url: str | None = Field(None, description="For a reader: the collector that has the journal.")

    bolt_port: Port = Field(7687, description="The managed Neo4j's Bolt port.")
    browser_port: Port = Field(7474, description="The managed Neo4j's Browser port.")
    neo4j_heap: str = Field("1g", pattern=r"^\d+[kmgKMG]$", description="The managed Neo4j's heap.")
    neo4j_page_cache: str = Field("512m", pattern=r"^\d+[kmgKMG]$", description="The managed Neo4j's page cache.")
    java: Path | None = Field(
        None, description="The managed Neo4j's Java 17 or 21. Default: JAVA_HOME, PATH, then Upriver's own."
    )
    cache: Path | None = Field(None, description="Where Neo4j's jars are kept. Default: the user's cache folder.")
    maven_mirror: str | None = Field(None, description="A Maven repository to fetch those jars from.")
    neo4j_url: str | None = Field(None, description="Your own Neo4j: bolt://, neo4j:// or their +s forms.")
    neo4j_user: str = Field("neo4j", description="The user to log in to that Neo4j as.")
    neo4j_password: str = Field("", description="That user's password.")
    neo4j_database: str = Field("neo4j", description="The database that holds the graph.")
    take_over: bool = Field(False, description="Replace a graph that another data folder left in that database.")

    token: str | None = Field(None, description="A first token, with the admin role.")
    tokens_file: Path | None = Field(
        None, description="The file of hashed tokens. Default: tokens.json in the data folder."
    )
    allow_anonymous: bool = Field(False, description="Listen beyond loopback although there is no token.")
    allowed_hosts: list[str] = Field([], description="Host names to answer to without tokens, besides loopback's.")
    tls_cert: Path | None = Field(None, description="Serve HTTPS with this PEM certificate chain.")
    tls_key: Path | None = Field(None, description="The certificate's private key.")

    kafka: str | None = Field(None, description="Kafka brokers, as HOST:PORT, to consume from or to publish to.")
    kafka_topic: str = Field("openlineage", description="The topic that holds the events.")
    kafka_edits_topic: str | None = Field(
        None, description="The topic through which collectors share edits, and all else that is posted to one of them."
    )
    kafka_options: dict[str, str | int | bool] = Field({}, description="Passed to librdkafka: SASL, TLS, group.id.")

    max_body_bytes: Limit = Field(64 * 2**20, description="The largest body, after decompression.")
    max_values: Limit = Field(4_000_000, description="The most JSON values in a body.")
    max_nesting: Limit = Field(200, le=400, description="How deep an event may nest.")
    max_batch: Limit = Field(10_000, description="The most events in a batch.")
    max_sql_bytes: Limit = Field(1_000_000, description="The longest SQL script.")
    max_depth: Limit = Field(1000, description="The largest `depth` of a walk.")
    max_page: Limit = Field(10_000, description="The largest `limit` of a list.")
    max_nodes: Limit = Field(100_000, description="The largest `limit` of a walk.")
    max_query_seconds: float = Field(30, gt=0, description="How many seconds one question may take.")

    retention: Duration | None = Field(None, description="Prune runs older than this, such as 365d, once a day.")
    forget_uses_after: Duration = Field(
        FORGET_USES_AFTER,
        description="How long a use counts once its job runs without it, or if nobody named its query.",
    )
    webhooks: list[Webhook] = Field([], description="Where to report failed runs and changed schemas and mappings.")
    webhook_max_age: Duration = Field("1h", description="Events older than this are history, and fire no webhook.")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="How much to log.")
    log_json: bool = Field(False, description="Log one JSON object per line.")

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # `load` merges the sources itself, since the file's place is one of the settings.
        return (init_settings,)

    @property
    def conventions(self) -> Conventions:
        return Conventions(**{name: getattr(self, name) for name in Conventions.model_fields})

    @property
    def manages_neo4j(self) -> bool:
        return self.role == "collector" and not self.neo4j_url

    @property
    def tokens_path(self) -> Path:
        return self.tokens_file or self.data / "tokens.json"

    @property
    def page_url(self) -> str:
        """Where people find the web page."""
        return (self.public_url or self.url).rstrip("/")

    @property
    def on_loopback(self) -> bool:
        return is_loopback(self.host)

    @property
    def url(self) -> str:
        """Where a client on this machine finds the collector."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"{'https' if self.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{self.port}"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def load(**flags: Any) -> Settings:
    """Flags win over variables, and variables over the file."""
    try:
        given = _variables() | {name: value for name, value in flags.items() if value is not None}
        places = [Path(FILE), Path(given.get("data", DEFAULT_DATA), FILE)]
        file = given["config"] = given.get("config") or next((place for place in places if place.is_file()), None)
        return Settings(**(_read(Path(file)) if file else {}) | given)
    except SettingsError as error:
        raise InvalidError(f"a variable is not JSON: {error}") from None
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InvalidError(f"bad setting {'; '.join(faults)}") from None


def _variables() -> dict[str, Any]:
    """Kubernetes sets UPRIVER_PORT=tcp://10.0.0.1:5000 for a service called upriver, and the like for upriver-bolt."""
    variables = EnvSettingsSource(Settings)()
    return {
        name: value
        for name, value in variables.items()
        if not (name.endswith("port") and str(value).startswith(("tcp://", "udp://", "sctp://")))
    }


def _read(file: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidError(f"{file} cannot be read: {getattr(error, 'strerror', error)}") from None
    return {key.replace("-", "_"): value for key, value in table.items()}
