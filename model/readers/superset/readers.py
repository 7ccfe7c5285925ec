"""Superset's datasets, metrics, rules, charts and dashboards as readers of tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from model.datasets.mapping import Field
from model.datasets.names import Name
from model.events.facets import Exposure
from model.events.findings import StatedUse
from model.readers.boards import Contents, Needs, Reader, SavedQuery, united
from model.readers.connections import Connection
from model.readers.findings import Json
from model.readers.superset import harmless, settings
from model.readers.superset.answers import Chart, Dashboard, Filter, Linked, Owner, Superset
from model.readers.superset.datasets import Queried
from model.readers.superset.settings import Mention

RULE = "security rule"
_OF_DATASETS = ("dataset", "calculated column", "metric", "chart")
_FILTERS = "native_filter_configuration"


def hidden_from_login(superset: Superset) -> list[str]:
    """Lists leave out what the login may not see, and do not say so. Only an admin sees others' drafts."""
    roles = superset.login.roles
    is_admin, actions = "Admin" in roles, {permission[0] for granted in roles.values() for permission in granted}
    sees_datasets = is_admin or not actions.isdisjoint(("all_datasource_access", "all_database_access"))
    sees = dict.fromkeys(_OF_DATASETS, sees_datasets) | {"dashboard": is_admin}
    return [kind for kind, seen in (sees | {RULE: sees_datasets and superset.rules is not None}).items() if not seen]


class Readers:
    """`connections` are by the id of their database."""

    def __init__(self, superset: Superset, connections: Mapping[int, Connection], url: str, namespace: str) -> None:
        self._superset, self._url = superset, url
        self._datasets: dict[int, Queried] = {}
        for dataset in sorted(superset.datasets, key=lambda dataset: dataset.id):
            self._datasets[dataset.id] = Queried(dataset, connections[dataset.database.id], namespace, self._datasets)
        self._by_uuid = {each.dataset.uuid: each for each in self._datasets.values()}
        self._titles = {each.id: each.dashboard_title or f"dashboard {each.id}" for each in superset.dashboards}
        self._mentions = {chart.id: settings.of_chart(chart) for chart in superset.charts}
        self._clauses: dict[int, list[Mention]] = defaultdict(list)
        for rule in superset.rules or ():
            for table in rule.tables:
                self._clauses[table.id].append(Mention("sql", rule.clause))
        self.without_dataset = [chart for chart in superset.charts if not self._dataset_of(chart)]

    def contents(self) -> Contents:
        datasets = self._datasets.values()
        charts = {chart.id: self._chart(chart) for chart in self._superset.charts if self._dataset_of(chart)}
        readers = [
            *(reader for dataset in datasets for reader in self._of_dataset(dataset)),
            *self._rules(),
            *charts.values(),
            *(self._dashboard(dashboard, charts) for dashboard in self._superset.dashboards),
        ]
        queries = [
            SavedQuery(each.table, each.query.text, each.connection.dialect, each.sources, each.dataset.description)
            for each in datasets
            if each.query
        ]
        return Contents(readers, queries, _columns(datasets), hidden_from_login(self._superset))

    def _dataset_of(self, chart: Chart) -> Queried | None:
        return self._datasets.get(chart.datasource_id or 0) if chart.datasource_type == "table" else None

    def _exposure(self, kind: str, key: object, name: str, path: str, owners: Sequence[Owner] = ()) -> Exposure:
        people = {" ".join(filter(None, (owner.first_name, owner.last_name))) or owner.email for owner in owners}
        unique_id = f"{self._url}/{kind.replace(' ', '_')}/{key}"
        return Exposure(name, unique_id, kind, self._url + path, tuple(sorted(filter(None, people))))

    def _of_dataset(self, queried: Queried) -> Iterator[Reader]:
        """A physical dataset lists all of its table's columns, and misses none that nothing asks for."""
        dataset = queried.dataset
        path = f"/explore/?datasource_type=table&datasource_id={dataset.id}"
        own = [Mention("column", column.column_name) for column in queried.stored if queried.query]
        own += [Mention("column", dataset.currency_code_column)] if dataset.currency_code_column else []
        own += [Mention("sql", dataset.fetch_values_predicate)] if dataset.fetch_values_predicate else []
        yield Reader(
            self._exposure("dataset", dataset.id, dataset.table_name, path, dataset.owners), queried.needs(own)
        )
        parts = [("calculated column", Mention("column", name)) for name in queried.calculated]
        for kind, mention in (*parts, *(("metric", Mention("metric", name)) for name in queried.metrics)):
            needs = queried.needs([mention])
            if needs != queried.needs([]):
                key, name = f"{dataset.id}/{mention.text.encode().hex()}", f"{mention.text} of {dataset.table_name}"
                yield Reader(self._exposure(kind, key, name, path, dataset.owners), needs)

    def _rules(self) -> Iterator[Reader]:
        for rule in self._superset.rules or ():
            datasets = filter(None, (self._datasets.get(table.id) for table in rule.tables))
            needs = united(dataset.needs([Mention("sql", rule.clause)]) for dataset in datasets)
            yield Reader(self._exposure(RULE, rule.id, rule.name, "/rowlevelsecurity/list/"), needs)

    def _chart(self, chart: Chart) -> Reader:
        queried = self._dataset_of(chart)
        assert queried
        mentions = [*self._mentions[chart.id], *self._clauses[queried.dataset.id]]
        mentions += [Mention("time", "")] if queried.dataset.always_filter_main_dttm else []
        name, path = chart.slice_name or f"chart {chart.id}", f"/explore/?slice_id={chart.id}"
        exposure = self._exposure("chart", chart.id, name, path, chart.owners)
        titles = sorted(self._titles[each.id] for each in chart.dashboards if each.id in self._titles)
        return Reader(replace(exposure, dashboards=tuple(titles)), queried.needs(mentions))

    def _dashboard(self, dashboard: Dashboard, readers: Mapping[int, Reader]) -> Reader:
        """The doubts about its charts are theirs."""
        charts = [c for c in self._superset.charts if c.id in readers and Linked(dashboard.id) in c.dashboards]
        shown = ({table: StatedUse(use.columns) for table, use in readers[c.id].needs.items()} for c in charts)
        needs = united([*shown, *self._of_filters(settings.decoded(dashboard.json_metadata), charts)])
        path = f"/superset/dashboard/{dashboard.id}/"
        return Reader(
            self._exposure("dashboard", dashboard.id, self._titles[dashboard.id], path, dashboard.owners), needs
        )

    def _of_filters(self, metadata: Json | None, charts: list[Chart]) -> Iterator[Needs]:
        """A filter, or a click on a chart, filters every chart whose dataset has a column of that name."""
        mentions = list(settings.of_settings(metadata, {*harmless.OF_A_DASHBOARD, _FILTERS}))
        if (metadata or {}).get("cross_filters_enabled", True):
            mentions += (mention for c in charts for mention in self._mentions[c.id] if mention.kind == "dimension")
        try:
            listed = (metadata or {}).get(_FILTERS) or []
            filters = zip(listed, msgspec.convert(listed, list[Filter], strict=False), strict=True)
        except msgspec.ValidationError:
            mentions.append(settings.not_understood(_FILTERS))
        else:
            for whole, each in filters:
                yield from self._of_filter(whole, each, [c for c in charts if c.id not in each.scope.excluded])
        yield from self._applied(mentions, charts)

    def _of_filter(self, whole: Json, parts: Filter, charts: list[Chart]) -> Iterator[Needs]:
        own = list(settings.of_settings(whole, harmless.OF_A_FILTER))
        if parts.type != "DIVIDER" and parts.filter_type not in harmless.FILTER_TYPES:
            own.append(Mention("doubt", f"filters of the type {parts.filter_type} are not understood"))
        targeted = [Mention("column", target.column.name) for target in parts.targets if target.column.name]
        for target in parts.targets:
            if queried := self._datasets.get(target.dataset_id or 0) or self._by_uuid.get(target.dataset_uuid or ""):
                offered = queried.times if parts.filter_type == "filter_timecolumn" else []
                targeted += (Mention("column", name) for name in offered)
                yield queried.needs([*own, *targeted])
        yield from self._applied([*targeted, *(mention for mention in own if mention.kind == "doubt")], charts)

    def _applied(self, mentions: list[Mention], charts: list[Chart]) -> Iterator[Needs]:
        for queried in filter(None, dict.fromkeys(map(self._dataset_of, charts))):
            if fitting := [mention for mention in mentions if mention.kind == "doubt" or queried.has(mention.text)]:
                yield queried.needs(fitting)


def _columns(datasets: Iterable[Queried]) -> dict[Name, list[Field]]:
    """Several datasets may be one table."""
    found: dict[Name, dict[str, Field]] = defaultdict(dict)
    for each in datasets:
        for column in each.stored:
            found[each.table].setdefault(column.column_name, Field(column.column_name, None, column.description))
    return {table: list(fields.values()) for table, fields in found.items()}
