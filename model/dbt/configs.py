"""A node's `config`, and with it all else in the project that builds its table and is not in its compiled SQL."""

import re
from collections.abc import Iterator

from model.dbt.artifacts import Manifest, Node
from model.dbt.macros import Macros, bare
from model.dbt.settings import (
    BRANCH,
    FILES,
    FORMULA,
    NOT_AT_HAND,
    NOT_COMPILED,
    OF_A_COLUMN,
    OF_AN_INPUT,
    OF_THE_ENVIRONMENT,
    PROJECT_HOOKS,
    UNPROVEN,
    VARIABLE,
    Json,
    digest,
    granted_by,
    harmful_statements,
    settings_of,
)
from model.events.redaction.keys import is_secret, may_be_data

_TAG = re.compile(r"\{%-?\s*+(\w++)(.*?)%\}", re.DOTALL)
_JINJA = re.compile(r"\{%.*?%\}|\{\{.*?\}\}", re.DOTALL)
_SQL_COMMENT = re.compile(r"--[^\n]*")
_CLOCK = re.compile(r"\b(?:modules\.datetime|run_started_at)\b")
_VARIABLE = re.compile(r"""\bvar\(\s*+["']([^"']++)""")
_OF_THE_ENVIRONMENT = re.compile(r"""\benv_var\(\s*+["'](\w++)["']\s*+(,?)""")
_META = re.compile(r"\bmeta(?:_get|_require)?\b")


def hooks_of(node: Node) -> list[str]:
    """Those that may do more than grant or tidy up."""
    names = ("pre-hook", "pre_hook", "post-hook", "post_hook", "sql_header")
    return [statement for name in names for statement in harmful_statements(node.raw_config.get(name))]


class Configs:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._macros = manifest, Macros(manifest)
        self._project_hooks = {when: digest(self._operations(when)) for when in PROJECT_HOOKS}
        self._project_hooks |= self._variables([code for when in PROJECT_HOOKS for code in self._operations(when)])
        self._project_hooks |= granted_by([code for when in PROJECT_HOOKS for code in self._hooks(when)])

    def of(self, node: Node) -> Json:
        macros = [*self._macros.that_build(node), *self._macros.called_by(" ".join(hooks_of(node)))]
        python = node.raw_code or "" if node.language == "python" else ""
        reads_meta = any(map(_META.search, (*macros, *hooks_of(node), python)))
        parts = [node, *self._inlined(node)]
        functions = [function for part in parts for function in self._manifest.functions_of(part)]
        added = {
            "macros": digest(macros),
            "meta that its code reads": reads_meta and digest(node.config.meta),
            "functions": digest([self._definition(function) for function in functions]),
            FILES: digest(
                [(part.checksum, part.raw_code, self._macros.called_by(part.raw_code or "")) for part in parts]
            ),
            UNPROVEN: node.may_be_stale,
            BRANCH: _incremental_branches(node),
            **self._project_hooks,
            **self._variables([*macros, *hooks_of(node), *(function.raw_code or "" for function in functions)]),
            **self._of_batches(node, parts),
            **_types_under_contract(node),
        }
        if self._manifest.metadata.adapter_type == "glue":  # Like Athena, it overwrites partitions by default.
            added["partitioned_by"] = node.raw_config.get("partition_by")
        return node.raw_config | {name: value for name, value in added.items() if value}

    def _variables(self, codes: list[str]) -> Json:
        """Those that this Jinja reads."""
        names = {name for code in codes for name in _VARIABLE.findall(code)}
        found: Json = {VARIABLE + name: self._value_of(name) for name in sorted(names)}
        for name, has_default in sorted({each for code in codes for each in _OF_THE_ENVIRONMENT.findall(code)}):
            if is_secret(name) and not may_be_data(name):
                continue  # Another password changes no row, and a weak one could be guessed from its hash.
            value = self._manifest.environment.get(name)
            found[OF_THE_ENVIRONMENT + name] = [value] if value else "its default" if has_default else NOT_AT_HAND
        return found

    def _value_of(self, variable: str) -> object:
        """A project may set one for all, and for each package. `--vars` wins over both."""
        if variable in (given := self._manifest.given_variables):
            return [str(given[variable])]
        if (declared := self._manifest.variables) is None:
            return NOT_AT_HAND
        scopes = [declared, *(scope for _, scope in sorted(declared.items()) if isinstance(scope, dict))]
        return [scope[variable] for scope in scopes if variable in scope] or "its default"

    def _definition(self, function: Node) -> object:
        code = function.raw_code or ""
        settings = settings_of(function.raw_config, None)
        return bare(code), self._macros.called_by(code), _undescribed([function.arguments, function.returns]), settings

    def _hooks(self, when: str) -> list[str | None]:
        """Packages' own hooks keep logs of the run."""
        own = self._manifest.metadata.project_name
        nodes = (n for n in self._manifest.nodes.values() if n.resource_type == "operation" and n.package_name == own)
        return [node.raw_code for node in nodes if when in (node.tags or ())]

    def _operations(self, when: str) -> list[str]:
        statements = harmful_statements(self._hooks(when))
        return [*statements, *self._macros.called_by(" ".join(statements))]

    def _inlined(self, node: Node) -> list[Node]:
        found: dict[str, Node] = {}
        waiting = list(node.depends_on.nodes)
        while waiting:
            parent = self._manifest.nodes.get(key := waiting.pop())
            if parent and parent.config.materialized == "ephemeral" and key not in found:
                found[key] = parent
                waiting += parent.depends_on.nodes
        return [found[key] for key in sorted(found)]

    def _of_batches(self, node: Node, parts: list[Node]) -> Json:
        """Each batch reads its inputs by their `event_time`. A `begin` that follows the clock counts by its formula."""
        if node.raw_config.get("incremental_strategy") != "microbatch":
            return {}
        inputs = self._manifest.tables_behind(node.depends_on.nodes)
        found = {OF_AN_INPUT + each.name: each.raw_config.get("event_time") or "none" for each in (*inputs, *parts)}
        code, begin = node.raw_code or "", str(node.raw_config.get("begin") or "")
        lines = [*code.splitlines(), *self._macros.called_by(code)]
        formula = [bare(line) for line in lines if _CLOCK.search(line) and begin[:10] not in code]
        return found | {"begin": FORMULA + digest(formula) if formula else None}


def _undescribed(value: object) -> object:
    if isinstance(value, dict):
        return {name: each for name, each in value.items() if name != "description"}
    return [*map(_undescribed, value)] if isinstance(value, list) else value


def _types_under_contract(node: Node) -> Json:
    """The warehouse casts each value to the declared type."""
    contract = node.raw_config.get("contract")
    columns = node.columns.values() if isinstance(contract, dict) and contract.get("enforced") else ()
    return {OF_A_COLUMN + column.name.lower(): (column.data_type or "").lower().replace(" ", "") for column in columns}


def _incremental_branches(node: Node) -> str:
    """Their hash, and whether the compiled SQL lacks them."""
    if not (branches := [text.lower() for text in _branches(_SQL_COMMENT.sub("", node.raw_code or ""))]):
        return ""
    compiled = bare(_SQL_COMMENT.sub("", node.compiled_code or "")).lower()
    longest = (max(map(str.strip, _JINJA.split(branch)), key=len) for branch in branches)
    return digest(branches) + ("" if all(text and text in compiled for text in longest) else NOT_COMPILED)


def _branches(code: str) -> Iterator[str]:
    """Each `if` block whose condition asks `is_incremental()`."""
    opened: list[int | None] = []
    for tag in _TAG.finditer(code):
        if tag[1] == "if":
            opened.append(tag.start() if "is_incremental" in tag[2] else None)
        elif tag[1] == "endif" and opened and (start := opened.pop()) is not None:
            yield bare(code[start : tag.start()])
