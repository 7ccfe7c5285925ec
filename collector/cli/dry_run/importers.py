"""Finds the code that a change of a shared module bears on, and that no dry run has loaded."""

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

# What a module does as it is imported, apart from giving names.
_ON_IMPORT = ""
_IMPORT = re.compile(
    r"^[ \t]*(?:from[ \t]+[\w.]+[ \t]+)?import\b[ \t]*(?:\([^)]*|(?:\\\r?\n|.)*)|import_module\(.*", re.MULTILINE
)


def affected_importers(
    before: Mapping[str, str], after: Mapping[str, str], others: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    """`before` and `after` have the texts of the loaded files. Gives the `others`, each with its import."""
    old, new = ({name: _definitions(text) for name, text in side.items()} for side in (before, after))
    changed = {
        file: {name for name in old[file] | new[file] if old[file].get(name) != new[file].get(name)} for file in new
    }
    count = 0
    while count < (count := sum(map(len, changed.values()))):
        for file, definitions in new.items():
            imported = (names for other, names in changed.items() if imports(after[file], other))
            names = changed[file].union(*imported)
            changed[file] |= {name for name, code in definitions.items() if _mentions(code, names)}
            changed[file] |= names & {_ON_IMPORT}
    for other, text in sorted(others.items()):
        used = (file for file, names in changed.items() if _ON_IMPORT in names or _mentions(text, names))
        if module := next((file for file in used if imports(text, file)), None):
            yield other, module


def imports(code: str, file: str) -> bool:
    path = PurePosixPath(file)
    module = path.parent.name if path.stem == "__init__" else path.stem
    return _mentions(" ".join(_IMPORT.findall(code)), {module})


def _mentions(code: str, names: set[str]) -> bool:
    return not names.isdisjoint(re.findall(r"\w+", code))


def _definitions(code: str) -> dict[str, str]:
    """The statements at the top of a module, by the names that they give."""
    found: dict[str, str] = {}
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError):
        return {_ON_IMPORT: code}
    for statement in statements:
        for name in _names_given(statement):
            found[name] = f"{found.get(name, '')}\n{ast.unparse(statement)}"
    return found


def _names_given(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [statement.name]
        case ast.Import() | ast.ImportFrom() if all(each.name != "*" for each in statement.names):
            return [(each.asname or each.name).partition(".")[0] for each in statement.names]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Expr(value=ast.Constant()) | ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return []
    return [_ON_IMPORT]
