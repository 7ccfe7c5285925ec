"""Statements that are no query, write or definition of a table. All that are not listed as harmless count."""

import re
from typing import Literal

_FLAGS = re.IGNORECASE | re.DOTALL | re.VERBOSE

# A `setting` bears on the statements after it. `control` decides which run, or has another effect that moves no rows.
# `access` may take away somebody's right to read or write, and `index` drops one without saying from which table.
Role = Literal["data", "harmless", "access", "index", "setting", "control", "transaction", "unfollowed"]

HARMLESS_SETTING = re.compile(
    r"""(?:\w+_)*timeout(?:_in_seconds|_ms)? | (?:maintenance_)?work_mem | application_name | query_tag
    | client_min_messages | synchronous_commit | enable_[a-z_]+(?:scan|join|loop|agg|sort) | max_parallel_workers\w*
    | random_page_cost | jit | threads | memory_limit | nocount | serveroutput | query_group | use_cached_result
    | statistics | hive\.(?:exec\.(?:parallel|reducers|compress|max)|merge|auto\.convert|vectorized|cbo|stats)[\w.]*
    | (?:mapred|mapreduce|tez)\.(?:job\.)?(?:queue|name|priority|reduce|map|am|task)[\w.]*
    | spark\.sql\.(?:shuffle|adaptive|autoBroadcast|broadcast|files\.max|cbo|codegen|inMemory|statistics|ui|debug)[\w.]*
    | spark\.sql\.(?:warehouse\.dir|(?:parquet|orc)\.compression\.codec|join\.preferSortMergeJoin)
    | spark\.(?:executor|driver)\.(?:cores|memory\w*|instances|heartbeatInterval|maxResultSize|host|port|bindAddress)
    | spark\.(?:app|default\.parallelism|dynamic|eventLog|extraListeners|kryo|local|log|master|memory|network
        |openlineage|rpc|scheduler|serializer|shuffle|speculation|task|ui)[\w.]*""",
    _FLAGS,
)
# The same for the properties of a table.
HARMLESS_PROPERTY = re.compile(
    r"""comment | description | owner | labels | friendly_name | transient_lastddltime | fillfactor | autovacuum_\w+
    | (?:parquet|orc)\.compress\w* | write\.(?:parquet|target-file|metadata|distribution)[\w.-]*
    | delta\.(?:autoOptimize|targetFileSize|dataSkipping|logRetention|deletedFileRetention|checkpoint)[\w.]*""",
    _FLAGS,
)
# And for hints. Others may set a variable, skip rows or choose a snapshot.
_HARMLESS_HINT = re.compile(
    r"""(?:no_?)?(?:append\w* | b(?:ka|nl) | broadcast\w* | cache | cardinality | coalesce | driving_site | full | icp
        | dynamic_sampling | (?:all|first)_rows | \w+_parallel_dml | gather_\w+ | index\w* | inline | join_\w+
        | (?:use_)?(?:hash|merge|nl)\w* | leading | logging | mapjoin | materialize | max_execution_time | monitor | mrr
        | nestloop | ordered | parallel\w* | pq_\w+ | push_\w+ | qb_name | range_join | rebalance | repartition\w*
        | semijoin | (?:seq|bitmap)scan | shuffle\w* | skew | streamtable | unnest)""",
    _FLAGS,
)
_HINTS = re.compile(r"/\*\+((?:(?!/\*|\*/).)*+)\*/|--\+([^\n]*)", re.DOTALL)
_HINT = re.compile(r"(\w+)(?:\s*+\((?:[^()]|\([^()]*+\))*+\))?")
_OBJECT = r"(?:table|view|materialized\s+view|schema)\s+(?:if\s+exists\s+)?(?:only\s+)?\S+\s+"
_PAIR = rf"""['"]?(?:{HARMLESS_PROPERTY.pattern})['"]? (?:\s*=\s* (?:'[^']*'|"[^"]*"|[\w.]+))?"""
_TAG = r"""\s*[\w.'"]+(?:\s*=\s*'[^']*')?\s*"""
_PATTERNS: dict[Role, str] = {
    "unfollowed": r"""[!.:@\\] | set\s+(?:@@)?(?:global|persist)\b | optimize\b.*\b(?:deduplicate|final)\b
        | create\s+or\s+replace\s+stage\b(?!.*\burl\b) | refresh\b.*\bno\s+data\b
        | (?:alter|create)\b.*\bignore_dup_key\b(?!\s*=\s*off\b)
        | (?:(?:explain|desc|describe)\b(?>.*?\banaly[sz]e\b).* | analy[sz]e\s+(?:format\s*=\s*json\s+)?)
          \b(?:create|delete|execute|insert|merge|refresh|replace|select|update)\b(?!\s+(?:system\s+)?statistics)
        | drop\b(?!\s+(?:table|view|materialized)).*\bcascade\b | insert\b(?!.*\b(?:select|values)\b).*\bexec(?:ute)?\b
        | (?:attach|bulk|call|detach|dfs|exchange|exec|execute|forall|go|import|perform|prepare|put|restore|source
          |undrop)\b""",
    "access": r"""(?:deny|revoke)\b | grant\s+ownership\b(?!.*\bcopy\s+current\b)
        | (?:drop|create\s+or\s+replace)\s+(?:role|user|warehouse)\b
        | alter\s+(?:role|user|warehouse)\b(?!.*\bset\b)
          (?!\s+\S+\s+(?:add\s+member\s+\S+|(?:with\s+)?login|resume\b.*|suspend)$)""",
    "index": r"drop\s+index\b",
    "harmless": rf"""(?:analy[sz]e|cluster|explain|print|reindex|vacuum)\b(?!\.)
        | (?:checkpoint|clear|close|collect|comment|deallocate|desc|describe|grant|help|install|list|listen|lock|notify
          |null|optimize|show|uncache|unlock)\b(?![.(])
        | waitfor\s+(?:delay|time)\b | refresh\s+(?!mat) | raise\s+(?:notice|info|log|debug|warning)\b
        | update\s+statistics\b
        | (?:alter\s+session\s+)?(?:re|un)?set\s+(?:local\s+|session\s+)?(?:{HARMLESS_SETTING.pattern})(?![\w.])
          \s*(?:=|to\b)?\s*(?:'[^']*'|(?:(?!\bset\b)[\w .+-])*)$
        | dbms_output\. | use\s+warehouse\b | create\s+(?:schema|database)\b(?!.*\b(?:clone|create)\b)
        | (?:create|alter|drop)\s+(?:or\s+replace\s+)?(?:role|user|statistics|warehouse)\b(?!.*\bset\b)
        | create\s+(?:(?:unique\s+)?(?:non)?clustered\s+|columnstore\s+|bitmap\s+)*index\b | create\s+extension\b
        | alter\s+index\b.*\b(?:rebuild|rename|reorganize)\b
        | alter\s+{_OBJECT} (?:owner\s+to\s+(?:[^\s,]+|["`][^,]*) | (?:un)?set\s+comment[\s=]*(?:'[^']*')*
          | (?:un)?set\s+tags?\s*\(?{_TAG}(?:,{_TAG})*\)? | cluster\s+by\s*(?:\w*\((?:[^()]|\([^()]*\))*\)|\w+)
          | (?:un)?set\s+(?:tblproperties|options)?\s*\(\s*{_PAIR}(?:\s*,\s*{_PAIR})*\s*\))$""",
    "transaction": r"(?:begin|start|commit|end|bt|et)(?:\s+(?:work|tran|transaction))?$ | release\b",
    "setting": r"""(?:add|define|discard|pragma|reset|set|unset|alter\s+session|use\s+(?:role|secondary)
        |create\s+(?:domain|file\s+format|sequence|type)
        |create\s+(?:(?:or\s+replace\s+)?temp\w*\s+)?stage(?!.*\burl\b))\b""",
    "control": rf"""(?:abort|assert|begin|break|commit|continue|exit|get|goto|iterate|leave|msck|quit|raise|raiserror
        |refresh(?!\()|reload|resignal|return|rollback|save|savepoint|signal|start|throw)\b(?!\.)
        | alter\s+{_OBJECT}recover\s+partitions\b""",
}
_ROLES = {role: re.compile(pattern, _FLAGS) for role, pattern in _PATTERNS.items()}
_HOLDS_A_WRITE = re.compile(
    r"\b(?:(?:INSERT|MERGE) (?:INTO|OVERWRITE)|DELETE FROM|(?:DROP|TRUNCATE) TABLE|(?:DIS|EN)ABLE TRIGGER)\b"
    r"|^SET STATEMENT\b|^(?!CREATE).* ->> [A-Z]"
)

_SEARCH_PATH = r"set\s+(?:local\s+|session\s+)?search_path\s*(?:to|=)\s*'?([\w\"]+)'?"
# Statements that SQLGlot does not read, as others that it does. A group called `lost` is kept for identity.
_SYNONYMS = [
    (re.compile(pattern, re.IGNORECASE | re.DOTALL), replacement)
    for pattern, replacement in (
        (rf"{_SEARCH_PATH}(?:\s*,\s*public)?", r"USE SCHEMA \1"),
        (rf"{_SEARCH_PATH}(\s*,.*)", r"USE SCHEMA \1; SET other_schemas\2"),
        (r"alter\s+session\s+set\s+current_schema\s*=\s*(\S+)", r"USE SCHEMA \1"),
        (r"set\s+(catalog|schema)\s+'?([\w\"`]+)'?", r"USE \1 \2"),
        (r"locking\s+(?:\S+\s+){1,2}(?:for|in)\s+(?:access|read|write|exclusive)\s+(.*)", r"\1"),
        (r"database\s+(\S+)", r"USE \1"),
        (r"rename\s+table\s+([^\s,]+)\s+to\s+([^\s,]+)", r"ALTER TABLE \1 RENAME TO \2"),
        (r"alter\s+materialized\s+view\s+(\S+\s+rename\s.*)", r"ALTER VIEW \1"),
        (r"replace\s+(into\s.*)", r"INSERT OR REPLACE \1"),
        (r"replace\s+((?:view|table)\s.*)", r"CREATE OR REPLACE \1"),
        (
            r"create\s+unique\s+index\b(?!.*\bignore_dup_key\b).*?\bon\s+(?:only\s+)?([^\s(]+)(?P<lost>.*)",
            r"ALTER TABLE \1 ADD UNIQUE (it)",
        ),
        (r"drop\s+index\s+(?:if\s+exists\s+)?(\S+)\s+on\s+([^\s,]+)", r"ALTER TABLE \2 DROP INDEX \1"),
        (r"exchange\s+tables\s+(\S+)\s+and\s+(\S+)", r"ALTER TABLE \1 SWAP WITH \2"),
        (
            r"alter\s+table\s+(\S+)\s+(?P<lost>switch\s+(?:partition\s.*?)?to\s+(\S+).*)",
            r"INSERT INTO \3 SELECT * FROM \1; DELETE FROM \1",
        ),
        (
            r"unload\s*\(\s*(?:'(?P<quoted>.*)'|\$\$(.*)\$\$|(.*))\s*\)\s*to\s+('[^']*')(?P<lost>.*)",
            r"COPY (\1\2\3) TO \4",
        ),
    )
]


def respelled(text: str) -> tuple[str, str] | None:
    """Other statements that mean the same for lineage, and what they leave out."""
    for pattern, other in _SYNONYMS:
        if found := pattern.fullmatch(text):
            parts, statements = found.groupdict(), found.expand(other)
            if quoted := parts.get("quoted"):
                statements = statements.replace(quoted, re.sub(r"['\\]'", "'", quoted))
            return statements, " ".join((parts.get("lost") or "").split())
    return None


def role_of(words: list[str], text: str) -> Role:
    """`text` is without comments."""
    role: Role = next((role for role, pattern in _ROLES.items() if pattern.match(text)), "data")
    holds_a_write = role != "data" and words[0] != "EXPLAIN" and _HOLDS_A_WRITE.search(" ".join(words))
    return "unfollowed" if holds_a_write else role


def hints_that_count(statement: str, dialect: str) -> list[str]:
    """They stand in comments, of which SQLGlot reads only some. Only Oracle's may be a line's."""
    comments = (block or line * (dialect == "oracle") for block, line in _HINTS.findall(statement))
    hints = (hint for comment in comments for hint in _HINT.finditer(comment))
    return [" ".join(hint[0].split()) for hint in hints if not _HARMLESS_HINT.fullmatch(hint[1])]


def is_harmless(script: str) -> bool:
    """For text that cannot be parsed, such as a template. A semicolon in a string only makes it count."""
    statements = filter(None, map(str.strip, script.split(";")))
    return all(role_of(statement.upper().split(), statement) in ("harmless", "index") for statement in statements)
