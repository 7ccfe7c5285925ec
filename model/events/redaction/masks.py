"""What stands in the place of a secret.

The check compares redacted SQL with redacted SQL, so the mask depends on what the text does. A login becomes `***`, and
to change it is no change. A value that decides the rows keeps six digits of its hash. A code or a word that a column
such as `token` is compared with is kept.
"""

import re
from hashlib import sha256
from typing import Literal, NamedTuple

MASK = "***"

_SAYS_NOTHING = re.compile(r"|true|false|none|null|\*\*\*(?:[0-9a-f]{6})?", re.IGNORECASE)


class Secret(NamedTuple):
    """A part of a text.

    A `login` only grants access, so another gives the same rows. A `key` decides what the code gives. A `value` may
    be either, or no secret at all, as in `token = 'ETH'`. A `user` is the `name:password@` of an address.
    """

    start: int
    end: int
    kind: Literal["login", "key", "value", "user"] = "login"


def says_nothing(value: str) -> bool:
    return bool(_SAYS_NOTHING.fullmatch(value))


def fingerprinted(secret: str) -> str:
    """Long enough to tell a changed value from the same one, and too short to single out a strong secret."""
    return MASK + sha256(secret.encode(errors="replace")).hexdigest()[:6]
