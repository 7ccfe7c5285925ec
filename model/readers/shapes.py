"""A query's shape is its text without literals and comments. Finding it takes no parser, only a pass over the text."""

import re
from functools import cache
from typing import NamedTuple

from model.cache import Memo

# What takes the place of a literal must parse wherever that did, and be unlike what any real query has there.
NUMBER, STRING, PARAMETER = "99999", "'?'", "$1"

_PLAIN, _ESCAPING = r"(?:[^{0}]++|{0}{0})*+{0}?", r"(?:[^{0}\\]++|\\.|{0}{0})*+{0}?"
_TRIPLE = r"{0}{0}(?:[^{0}\\]++|\\.|{0}(?!{0}{0}))*+(?:{0}{0}{0})?"
_COMMENT = r"\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
_NESTED = rf"\*(?:[^*/]++|/{_COMMENT}|/|\*(?!/))*+(?:\*/)?"


class _Lexis(NamedTuple):
    """How a dialect spells what is not code. Each pattern begins after its first character."""

    single: str = _ESCAPING.format("'")
    double: str | None = None  # None where double quotes make a name
    block: str = _COMMENT
    line: str = "(?<=-)-"


_GOOGLES = f"{_TRIPLE}|{_ESCAPING}"
_SPARK = _Lexis(rf"(?<=\br')[^']*+'?|{_Lexis().single}", _ESCAPING.format('"'), _NESTED)
_LEXES = {
    "postgres": _Lexis(rf"(?<=\be'){_Lexis().single}|" + _PLAIN.format("'"), block=_NESTED),
    "redshift": _Lexis(block=_NESTED),
    "snowflake": _Lexis(line="(?<=-)-|(?<=/)/"),
    "bigquery": _Lexis(_GOOGLES.format("'"), _GOOGLES.format('"'), line="(?<=-)-|(?<=[#])"),
    "databricks": _SPARK,
    "spark": _SPARK,
    "trino": _Lexis(_PLAIN.format("'")),
    "athena": _Lexis(_PLAIN.format("'")),
}
DIALECTS = tuple(_LEXES)

_BY_DBT = re.compile(r'"app"\s*:\s*"dbt"')
_TAKES_CODE = r"\b(?:execute\s+immediate|unload\s*\(|do(?:\s+language\s+\w+)?)\s*"
_TAKES_A_NAME = r"\b(?:identifier|table)\s*\(\s*"
_BEFORE_CODE, _BEFORE_NAME = (re.compile(f"{words}$", re.IGNORECASE) for words in (_TAKES_CODE, _TAKES_A_NAME))
_WRAPS = re.compile(f"(?:{_TAKES_CODE}|{_TAKES_A_NAME})'", re.IGNORECASE)
_NAME = re.compile(r"""'[\w$"`]+(?:\.[\w$"`]+){0,2}'""")
_QUOTED_OR_SPACE = re.compile(r"""("[^"]*+"|`[^`]*+`)|\s+""")
_PREFIXED = re.compile(rf"(?<![\w.])(?:(?:u&|[benrx]|br|rb)(?='\?')|\.(?={NUMBER}))", re.IGNORECASE)
_VALUE = rf"(?:(?:\w+ )?(?:[-+]?{NUMBER}|'\?')|\?|\$1|null|true|false|default)(?:::\w+)?"
_LIST = re.compile(rf"(\bin ?\( ?|\[ ?)({_VALUE})(?: ?, ?{_VALUE})++", re.IGNORECASE)
# The same for the commonest lists, and quick enough for every query.
_AFTER_IN = re.compile(rf"\((?:(?<=\b[iI][nN]\()|(?<=\b[iI][nN] \())(?:\s*(?:{NUMBER}|'\?'|\$1)\s*,)++\s*")
_ROW = rf"\( ?{_VALUE}(?: ?, ?{_VALUE})*+ ?\)"
_ROWS = re.compile(rf"(\b(?:values|in ?\() ?{_ROW})(?: ?, ?{_ROW})++", re.IGNORECASE)
_TYPED = re.compile(r"\b(date|time|timestamp|timestamptz|zone|escape) \$1", re.IGNORECASE)
_STRUCTURE = re.compile(r"(?P<number>\x00)|[][();]|\b(?:by|limit|select|set|values)\b", re.IGNORECASE)
_ORDINAL, _ITEM = re.compile(r"[1-9]\d{0,2}"), re.compile(r"\s*(?:[,);a-zA-Z]|$)")
_LAYOUT = re.compile(r"(?<!\w) | (?!\w)")


class Shape(NamedTuple):
    """`key` is the same for texts that differ only in layout, letter case and the lengths of their lists."""

    key: str
    text: str


@cache
def _tokens(dialect: str) -> re.Pattern[str]:
    """It begins with one set of characters, which lets the search skip all others in a tight loop."""
    single, double, block, line = _LEXES[dialect]
    string = f"(?<=')(?:{single})" + (f'|(?<=")(?:{double})' if double else "")
    numbered = "column" if dialect == "snowflake" else "parameter"
    return re.compile(
        rf"""['"`$/\#0-9-] (?i:
              (?P<number> (?<=[0-9])(?<![\w$][0-9]) (?!(?<=\w-.)[\w-]*+\.[a-z_]|\d*+_[a-z])
                          (?:(?<=0)x[0-9a-f]++|[\d_]*+(?:\.\d*+)?(?:e[-+]?\d++)?(?:(?:bd|[lsyfd])\b)?) )
            | (?P<{numbered}> (?<=\$)(?<![\w$]\$)\d++ )
            | (?P<string>{string})
            | (?P<kept> (?<=")[^"]*+"? | (?<=`)[^`]*+`? )
            | (?P<comment> (?<=/){block} | (?:{line})[^\n]*+ )
            | (?P<dollars> (?<=\$)(?<![\w$]\$)(?P<tag>[a-z_]\w*+|)\$ (?P<inside>.*?) (?:\$(?P=tag)\$|\Z) ))""",
        re.VERBOSE | re.DOTALL,
    )


class Shapes:
    def __init__(self, dialect: str) -> None:
        self._dialect, self._tokens = dialect, _tokens(dialect)
        self._known: Memo[str, Shape] = Memo(50_000_000)

    def of(self, query: str) -> Shape | None:
        """None for one of dbt's, which says so in a comment."""
        if '"dbt"' in query and any(_BY_DBT.search(token["comment"] or "") for token in self._tokens.finditer(query)):
            return None
        masked = _AFTER_IN.sub("(", self._tokens.sub(_mask, query))
        if shape := self._known.get(masked):
            return shape
        if wraps := _WRAPS.search(masked):
            masked = self._tokens.sub(self._open, query)
        return self._known.get(masked) or self._known.put(
            masked, self._tidied(masked if wraps else self._with_ordinals(query)), 200 + 3 * len(masked)
        )

    def _with_ordinals(self, query: str) -> str:
        """Masked, but for the numbers that stand for columns, as in `GROUP BY 1, 2`."""
        masked = self._tokens.sub(lambda token: "\0" if token.lastgroup == "number" else _mask(token), query)
        numbers = (token[0] for token in self._tokens.finditer(query) if token.lastgroup == "number")
        is_listing = [False]

        def restore(found: re.Match[str]) -> str:
            if found["number"]:
                number = next(numbers, "")
                is_ordinal = is_listing[-1] and _ITEM.match(masked, found.end()) and _ORDINAL.fullmatch(number)
                before = masked[max(0, found.start() - 40) : found.start()].rstrip().lower()
                return number if is_ordinal and before.endswith((",", "by")) else NUMBER
            if found[0] in "([":
                is_listing.append(False)
            elif found[0] in ")]":
                del is_listing[max(1, len(is_listing) - 1) :]
            else:
                is_listing[-1] = found[0].lower() == "by"
            return found[0]

        return _STRUCTURE.sub(restore, masked)

    def _open(self, token: re.Match[str]) -> str:
        """Some literals hold code, whose own literals go, or the name of a table."""
        before = token.string[max(0, token.start() - 40) : token.start()]
        if token.lastgroup in ("string", "dollars") and _BEFORE_CODE.search(before):
            quote = token[0][: 3 if token[0][:3] in ("'''", '"""') else 1]
            code = token["inside"]
            if code is None:
                code = re.sub(rf"[\\{quote[0]}]{quote[0]}", quote[0], token[0][len(quote) :].removesuffix(quote))
            return f"$${self._with_ordinals(code)}$$"
        return token[0] if _BEFORE_NAME.search(before) and _NAME.fullmatch(token[0]) else _mask(token)

    def _tidied(self, masked: str) -> Shape:
        text = _QUOTED_OR_SPACE.sub(lambda found: found[1] or " ", masked).strip(" ;")
        text = _TYPED.sub(rf"\1 {STRING}", _ROWS.sub(r"\1", _LIST.sub(r"\1\2", _PREFIXED.sub("", text))))
        has_case = self._dialect == "bigquery" or '"' in text
        return Shape(_LAYOUT.sub("", text if has_case else text.lower()), text)


_MASKS = {"number": NUMBER, "parameter": PARAMETER, "string": STRING, "dollars": STRING, "comment": " "}


def _mask(token: re.Match[str]) -> str:
    return _MASKS.get(token.lastgroup or "") or token[0]
