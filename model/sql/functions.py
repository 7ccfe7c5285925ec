"""What is known of functions and types, beyond their place in the syntax tree."""

import re

from sqlglot import exp

from model.plan.algebra import AGGREGATION, CONDITIONAL, IDENTITY, PICK, SORT, TRANSFORMATION, WINDOW, Step, Trait
from model.sql import spelling
from model.sql.rewriting import HIVE_FAMILY
from model.sql.syntax import MODIFIERS

# In these, texts are equal only if they are the same, unless a column says otherwise.
_EXACT_TEXTS = HIVE_FAMILY | {"athena", "bigquery", "duckdb", "postgres", "presto", "snowflake", "trino"}
_ONE_TEXT_TYPE = frozenset({"duckdb", "postgres", "snowflake"})
# In these, a function of the user's may give several rows where it stands in a select list.
_MAY_GIVE_SETS = HIVE_FAMILY | {"", "postgres"}
# In these, a select list may have plain columns beside an aggregate.
_LOOSE_GROUPS = frozenset({"", "mysql", "sqlite"})

# Like the Spark listener, take hashes and counts to obscure a value, and encryption not to.
_MASKS = frozenset(
    {"count", "crc32", "farm_fingerprint", "hash", "hashbytes", "mask", "mask_hash", "md5", "md5_digest", "md5digest"}
    | {"murmur3", "sha", "sha1", "sha1digest", "sha2", "sha2digest", "sha256", "sha512", "standard_hash", "xxhash64"}
)
# SQLGlot counts these among the aggregates, but each picks one row's value.
_PICKS_A_ROW = (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
_ORDERED_SETS = (exp.PercentileCont, exp.PercentileDisc, exp.Mode)
_IN_ANY_ORDER = (
    *(exp.ApproxDistinct, exp.BitwiseAndAgg, exp.BitwiseOrAgg, exp.BitwiseXorAgg, exp.Corr, exp.Count, exp.CountIf),
    *(exp.CovarPop, exp.CovarSamp, exp.LogicalAnd, exp.LogicalOr, exp.Median),
    *(exp.Stddev, exp.StddevPop, exp.StddevSamp),
    *(exp.Avg, exp.Max, exp.Min, exp.Sum, exp.Variance, exp.VariancePop),
)
# These give one of their operands, or an array of them; the second kind, their first.
_CHOOSES = (exp.Array, exp.Distinct)
_HANDS_ON = (
    *_PICKS_A_ROW,
    *(exp.AnyValue, exp.ArgMax, exp.ArgMin, exp.ArrayAgg, exp.ArrayUniqueAgg, exp.First, exp.Last),
    *(exp.Filter, exp.IgnoreNulls, exp.Limit, exp.Order, exp.WithinGroup),
)
_STRICT = (exp.Abs, exp.Div, exp.ILike, exp.Length, exp.Like, exp.Lower, exp.Mod, exp.Neg, exp.Upper)
_GIVES_SETS = re.compile(
    r"jsonb?_(?:array_elements|each|object_keys|to_recordset|populate_recordset|path_query)(?:_text|_tz)?"
    r"|regexp_split_to_table|string_to_table|generate_subscripts|each|skeys|svals|st_dump\w*|stack|json_tuple|unlist"
)
_VOLATILE = re.compile(
    r"rand(?:n|om|str|om_\w+|canonical)?|.*(?:uu|gu|new|newsequential)id(?:_string|_generate_v\d|v\d)?|uniform|normal"
    r"|shuffle|clock_timestamp|timeofday|spark_partition_id"
)
# Their value depends on the rows that came before.
_COUNTERS = re.compile(
    r"identity|next_?val(?:ue_?for)?|seq\d|monotonically_increasing_id|neighbor|rownumberin\w+|running\w+"
    r"|csum|mavg|mdiff|msum"
)
COUNTER = Trait.VOLATILE | Trait.WINDOW
# Built in, with one value for each row, though SQLGlot does not know them in every dialect.
_PLAIN = re.compile(
    r"(?:jsonb?|array|list|map|regexp|str|string|date|time|timestamp|to|try|make|url|bit|parse|format|from|is)_"
    r"(?!\w*(?:agg|each|explode|group))"
    r"(?:\w+_)?(?:append|array|base64|cat|char|concat|contains|count|date|decode|dims|distinct|encode|entries|extract"
    r"|first|hex|instr|interval|json|jsonb|keys|last|length|like|lower|match|max|min|number|object|part|path|position"
    r"|prepend|pretty|remove|replace|reverse|set|size|slice|sort|split|string|substr|text|time|timestamp|timestamptz"
    r"|typeof|unixtime|upper|url|valid|value|values)"
    r"|age|btrim|cardinality|crc32|date|datetime|digest|gcd|hash|hashtext|hex|initcap|isfinite|julianday|lcm|log1p"
    r"|mask|nanvl|now|num_(?:non)?nulls|octet_length|pmod|printf|quote_\w+|row|scale|sha\d*|strftime|time|timezone"
    r"|typeof|unaccent|unicode|weekday|xxhash64|all|some|grouping_id|xml(?!agg|table)\w+"
)


def traits_of(node: exp.Expr, name: str, dialect: str) -> Trait:
    """`name` is that of a function as it is written."""
    if (
        _GIVES_SETS.fullmatch(name)
        or (name, dialect) == ("regexp_matches", "postgres")
        or (name == "unnest" and isinstance(node, exp.Anonymous))
    ):
        return Trait.SET
    if isinstance(node, exp.QueryTransform):  # A script reads all rows, in their order.
        return Trait.SET | Trait.WINDOW
    if isinstance(node, exp.UDTF | exp.Explode | exp.ExplodingGenerateSeries | exp.Inline):
        return Trait.NONE if isinstance(node.parent, exp.In) else Trait.SET
    if isinstance(node, exp.NextValueFor) or _COUNTERS.fullmatch(name):
        return COUNTER
    if isinstance(node, exp.Rand | exp.Uuid) or _VOLATILE.fullmatch(name):
        return Trait.VOLATILE
    if is_unknown(node):
        return _traits_of_unknown(node, dialect)
    return Trait.STRICT if isinstance(node, _STRICT) else Trait.NONE


def is_unknown(node: exp.Expr) -> bool:
    is_of_a_schema = isinstance(node.parent, exp.Dot) and node.arg_key == "expression"
    return type(node) is exp.Anonymous and (is_of_a_schema or not _PLAIN.fullmatch(node.name.lower()))


def _traits_of_unknown(node: exp.Expr, dialect: str) -> Trait:
    """It may differ from call to call. In a select list it may also give a set, or be an aggregate."""
    entry = node
    while entry.parent and not isinstance(entry.parent, exp.Select):
        entry = entry.parent
    if not (select := entry.parent) or entry.arg_key != "expressions":
        return Trait.VOLATILE
    has_columns = any(isinstance(each.unalias(), exp.Column | exp.Star) for each in select.expressions)
    if not select.args.get("group") and (dialect in _LOOSE_GROUPS or not has_columns):
        return Trait.VOLATILE | Trait.SET | Trait.WINDOW
    return Trait.VOLATILE | (Trait.SET if dialect in _MAY_GIVE_SETS else Trait.NONE)


def is_aggregate(node: exp.Expr) -> bool:
    """With what modifies it. Whatever takes DISTINCT or an order is one."""
    if isinstance(node, MODIFIERS):
        return isinstance(node, exp.Filter | exp.WithinGroup) or is_aggregate(node.this)
    if isinstance(node, exp.Max | exp.Min) and node.expressions:  # Of several values, as in SQLite.
        return False
    if isinstance(node, exp.Any) or (isinstance(node, exp.Anonymous) and node.name.lower() == "some"):  # As in Spark.
        return not (isinstance(node.parent, exp.Binary) and node.arg_key == "expression")
    is_modified = type(node) is exp.Anonymous and any(isinstance(e, exp.Distinct | exp.Order) for e in node.expressions)
    return is_modified or isinstance(node, exp.AggFunc)


def traits_of_aggregate(node: exp.Expr) -> Trait:
    while isinstance(node, exp.Filter):
        node = node.this
    return Trait.AGGREGATE | (Trait.COMMUTATIVE if isinstance(node, _IN_ANY_ORDER) else Trait.NONE)


def steps_of(node: exp.Expr, role: str) -> tuple[Step, ...]:
    """What a part of an expression does to its result."""
    match node, role:
        case exp.Alias() | exp.Ordered(), _:
            return (IDENTITY,)
        case (exp.Filter() | exp.Nullif() | exp.ArgMax() | exp.ArgMin(), "expression") | (exp.Nvl2(), "this"):
            return (CONDITIONAL,)
        case exp.Coalesce(), _:
            return PICK, CONDITIONAL
        case exp.WindowSpec(), _:
            return (WINDOW,)
        case exp.Order(), "expressions":
            ranks_values = isinstance(node.parent, exp.WithinGroup) and isinstance(node.parent.this, _ORDERED_SETS)
            return (AGGREGATION if ranks_values else SORT,)
        case (exp.Kwarg(), "this") | (exp.Lambda(), "expressions"):
            return ()
    if not isinstance(node, exp.Func):
        return (PICK if _keeps_members(node, role) else TRANSFORMATION,)
    name = node.name if isinstance(node, exp.Anonymous) else node.sql_name()
    subtype = (
        "AGGREGATION" if isinstance(node, exp.AggFunc) and not isinstance(node, _PICKS_A_ROW) else "TRANSFORMATION"
    )
    return (Step(subtype, name.lower() in _MASKS, _keeps_members(node, role)),)


def _keeps_members(node: exp.Expr, role: str) -> bool:
    if isinstance(node, exp.Bracket):  # A text in the brackets may be a map's key or a member's name.
        return role == "this" and not node.expressions[0].is_string
    return isinstance(node, _CHOOSES) or (role == "this" and isinstance(node, _HANDS_ON))


def text_type(dialect: str) -> str:
    return "TEXT" if dialect in _EXACT_TEXTS else "COLLATED TEXT"


def type_name(kind: exp.DataType, dialect: str) -> str:
    """As the plan names it. A column of SQLite's may hold values of any type."""
    is_text = kind.this in (exp.DType.TEXT, exp.DType.VARCHAR)
    name = "TEXT" if is_text and not kind.expressions and dialect in _ONE_TEXT_TYPE else kind.sql(comments=False)
    others = [f"{role} {kind.args[role]}" for role in ("nullable", "collate") if kind.args.get(role)]
    name += f" /* {' '.join(words)} */" if (words := spelling.of_type(kind, dialect)) else ""
    is_loose = others or dialect == "sqlite" or (is_text and dialect not in _EXACT_TEXTS)
    return " ".join(["LOOSE", name, *others]) if is_loose else name
