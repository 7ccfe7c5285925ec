"""What the settings of a chart, or of a dashboard's filter, mention of its dataset."""

import re
from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

import msgspec

from model.readers.findings import Json
from model.readers.superset import harmless
from model.readers.superset.answers import Chart

# A `dimension` is a column that a click on the chart turns into a filter on its dashboard. A `time` that is not one of
# the dataset's temporal columns stands for the main one.
Kind = Literal["dimension", "column", "time", "metric", "sql", "doubt"]


class Mention(NamedTuple):
    kind: Kind
    text: str


_KEYS: dict[Kind, str] = {
    "dimension": """all_columns columns dimension entity groupby groupbyColumns groupbyRows series series_columns source
        target x_axis y_axis""",
    "column": """adhoc_filters all_columns_x all_columns_y column end_spatial end_time extra_filters filters geojson
        geom_column id js_columns line_column mapbox_label matrixify_dimension_columns matrixify_dimension_rows name
        order_by_cols parent point_radius source_category spatial start_spatial start_time target_category
        tooltip_columns tooltip_contents""",
    "time": "granularity granularity_sqla",
    "metric": """matrixify_columns matrixify_rows matrixify_topn_metric_columns matrixify_topn_metric_rows
        legacy_order_by metric metric_2 metrics orderby percent_metrics point_radius_fixed secondary_metric
        series_limit_metric size sortMetric timeseries_limit_metric tooltip_metrics x y""",
    "sql": "having where",
}
_KIND_OF = {key: kind for kind, keys in _KEYS.items() for key in keys.split()}
_HOLD_SETTINGS = ("controlValues", "defaultDataMask", "extraFormData", "extra_form_data", "extras", "form_data")
# Where a setting is an object, these members of it name columns.
_NAMING = ("column", "column_name", "subject", "col", "dimension", "lonCol", "latCol", "lonlatCol", "geohashCol")
# A mixed chart has each setting again for its second query and axis.
_SECOND = re.compile(r"(?:_b|B|_secondary|Secondary)$")
# A table keeps the settings of the mode that it is not in.
_IDLE = {"aggregate": ("all_columns", "order_by_cols"), "raw": ("groupby", "metrics", "percent_metrics")}
_OVER_TIME = re.compile(
    r"echarts_.*|mixed_timeseries|big_number|line|area|bar|compare|horizon|rose|cal_heatmap|time_.*"
)
_NO_COLUMN = ("Auto", "__time_range", "__time_col", "__time_grain", "__timestamp")


def of_chart(chart: Chart) -> list[Mention]:
    """The page draws a chart from its `params`. Reports and the API run its saved `query_context`."""
    params, context = decoded(chart.params), decoded(chart.query_context)
    if params is None or context is None:
        return [Mention("doubt", "its settings are not a JSON object")]
    found = [*of_settings(params), *_of_each(context.get("queries") or [], "queries")]
    if (kind := chart.viz_type or params.get("viz_type")) not in harmless.CHART_TYPES:
        found.append(Mention("doubt", f"charts of the type {kind} are not understood"))
    elif not found and kind != "deck_multi":
        found.append(Mention("doubt", "its settings name no column or metric"))
    if _takes_the_main_time(params, str(kind)):
        found.append(Mention("time", ""))
    return found


def _takes_the_main_time(params: Json, kind: str) -> bool:
    if params.get("granularity_sqla") or params.get("x_axis") or "TEMPORAL_RANGE" in str(params.get("adhoc_filters")):
        return False
    limited = any(params.get(key) not in (None, "", "No filter") for key in ("time_range", "since", "until"))
    return bool(limited or params.get("include_time") or _OVER_TIME.fullmatch(kind))


def decoded(text: str | None) -> Json | None:
    try:
        return msgspec.json.decode(text or "{}", type=Json | None) or {}
    except (msgspec.DecodeError, RecursionError):
        return None


def of_settings(settings: Any, known: Collection[str] = harmless.OF_A_CHART) -> Iterator[Mention]:
    """`known` are the keys that are harmless."""
    if not isinstance(settings, dict):
        yield Mention("doubt", "its settings are not a JSON object")
        return
    idle = _IDLE.get(str(settings.get("query_mode")), ())
    for key, value in settings.items():
        plain = key if key in known or key in _KIND_OF else _SECOND.sub("", key)
        if not value or value == "{}" or plain in known or key in idle:
            continue
        if plain in _HOLD_SETTINGS:
            yield from of_settings(value, known)
        elif plain in _KIND_OF:
            yield from _in(value, _KIND_OF[plain], key)
        else:
            yield not_understood(key)


def not_understood(key: str) -> Mention:
    return Mention("doubt", f"its setting {key} is not understood")


def _of_each(several: Any, key: str) -> Iterator[Mention]:
    if not isinstance(several, list):
        return iter([not_understood(key)])
    return (mention for settings in several for mention in of_settings(settings))


def _in(value: Any, kind: Kind, key: str) -> Iterator[Mention]:
    match value:
        case None | "" | bool() | int() | float() | {"type": "fix"}:
            return
        case str() if key == "order_by_cols" and (pair := decoded(f'{{"pair": {value}}}')):
            yield from _in(pair["pair"], kind, "")
        case str():
            yield from () if value in _NO_COLUMN else [Mention(kind, value)]
        case list():
            yield from (mention for item in value for mention in _in(item, kind, key))
        case {"sqlExpression": str(sql)} if sql and value.get("expressionType") != "SIMPLE":
            yield Mention("dimension" if kind == "dimension" else "sql", sql)
        case {"type": "metric", "value": metric} | {"metric_name": metric} | {"clause": "HAVING", "subject": metric}:
            yield from _in(metric, "metric", key)
        case dict() if not value.keys().isdisjoint(_NAMING):
            yield from _in([value.get(member) for member in _NAMING], "column", key)
        case _:
            yield not_understood(key)
