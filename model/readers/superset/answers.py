"""What Upriver takes from the answers of Superset's API."""

from msgspec import Struct, field


class Owner(Struct):
    first_name: str | None = None
    last_name: str | None = None
    email: str | None = None


class Linked(Struct):
    id: int


class Database(Struct):
    """`sqlalchemy_uri` is missing if the login may not see it."""

    id: int
    database_name: str
    backend: str
    sqlalchemy_uri: str | None = None


class Column(Struct):
    """It is calculated if it has an `expression`."""

    column_name: str
    expression: str | None = None
    description: str | None = None
    is_dttm: bool | None = None


class Metric(Struct):
    metric_name: str
    expression: str


class Dataset(Struct):
    """It is virtual if it has `sql`."""

    id: int
    table_name: str
    database: Database
    columns: list[Column]
    metrics: list[Metric]
    uuid: str | None = None
    catalog: str | None = None
    schema: str | None = None
    sql: str | None = None
    description: str | None = None
    main_dttm_col: str | None = None
    always_filter_main_dttm: bool | None = None
    currency_code_column: str | None = None
    fetch_values_predicate: str | None = None
    owners: list[Owner] = []


class Chart(Struct):
    """`params` and `query_context` are JSON."""

    id: int
    slice_name: str | None
    datasource_id: int | None
    datasource_type: str | None
    dashboards: list[Linked]
    viz_type: str | None = None
    params: str | None = None
    query_context: str | None = None
    owners: list[Owner] = []


class Dashboard(Struct):
    id: int
    dashboard_title: str | None
    json_metadata: str | None = None
    owners: list[Owner] = []


class Named(Struct):
    name: str | None = None


class Target(Struct, rename="camel"):
    dataset_id: int | None = None
    dataset_uuid: str | None = None
    column: Named = field(default_factory=Named)


class Scope(Struct):
    excluded: list[int] = []


class Filter(Struct, rename="camel"):
    """One of a dashboard's native filters, or a divider between them."""

    type: str | None = None
    filter_type: str | None = None
    targets: list[Target] = []
    scope: Scope = field(default_factory=Scope)


class Rule(Struct):
    """Of row-level security."""

    id: int
    name: str
    clause: str
    tables: list[Linked]


class Login(Struct):
    """Each role has its permissions, as pairs of an action and a resource."""

    roles: dict[str, list[list[str]]] = {}


class Superset(Struct):
    """`rules` is None if the login may not see them."""

    login: Login
    datasets: list[Dataset]
    charts: list[Chart]
    dashboards: list[Dashboard]
    rules: list[Rule] | None
