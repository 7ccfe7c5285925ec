"""The settings of single sign-on, and the roles that they give."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from model.times import duration

Role = Literal["ingest", "read", "admin"]
ROLES: tuple[Role, ...] = ("ingest", "read", "admin")
ADMIN_IS_UNLIMITED = "an admin can rebuild and prune everything, so cannot be limited to namespaces"

_WEB_ADDRESS = r"^https?://[\w.\[\]:-]+"


class Grant(BaseModel):
    """What the members of one group may do, or the one user or client whose `sub` claim is `subject`.

    A grant has a `group` or a `subject`, and `roles`. Without `namespaces` it reaches all of them. Several grants add
    up role by role, so someone who may read one namespace and send events to another cannot read the second.
    """

    model_config = ConfigDict(extra="forbid")

    group: str | None = Field(None, min_length=1)
    subject: str | None = Field(None, min_length=1)
    roles: list[Role] = Field(min_length=1)
    namespaces: list[str] = []

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if (self.group is None) == (self.subject is None):
            raise ValueError("a grant needs either `group` or `subject`")
        if self.namespaces and "admin" in self.roles:
            raise ValueError(ADMIN_IS_UNLIMITED)
        return self


class SignOnSettings(BaseModel):
    oidc_issuer: str | None = Field(
        None, pattern=_WEB_ADDRESS + r"(/[^\s?#]*)?$", description="Accept the users and tokens of this OIDC provider."
    )
    oidc_client_id: str | None = Field(None, description="Upriver's client there. With it, the page offers a login.")
    oidc_client_secret: str | None = Field(None, description="That client's secret, unless it is a public client.")
    oidc_audiences: list[str] = Field([], description="A bearer JWT must be for one of these. Default: the client id.")
    oidc_scopes: list[str] = Field([], description="What a login asks for besides openid, profile and email.")
    oidc_token_scopes: list[str] = Field([], description="What MCP clients ask for. Default: the same as a login.")
    oidc_groups_claim: str = Field("groups", description="The claim that lists groups; dots lead into an object.")
    oidc_name_claim: str = Field("preferred_username", description="The claim that names a user, before email and sub.")
    oidc_grants: list[Grant] = Field([], description="The roles and namespaces of each group or subject.")
    public_url: str | None = Field(
        None, pattern=_WEB_ADDRESS + "/?$", description="Where browsers find the page. Default: where it listens."
    )
    session_max_age: str = Field("8h", description="How long a login lasts.")
    session_secret: str | None = Field(
        None, min_length=32, description="Signs session cookies. Default: a new one at each start."
    )

    @property
    def login_scopes(self) -> list[str]:
        return list(dict.fromkeys(("openid", "profile", "email", *self.oidc_scopes)))

    @field_validator("session_max_age")
    @classmethod
    def _is_duration(cls, text: str) -> str:
        if not duration(text):
            raise ValueError("a login must last longer than that")
        return text
