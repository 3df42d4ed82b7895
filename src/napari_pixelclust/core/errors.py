"""The error that bad input raises."""

import difflib
from collections.abc import Collection


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the argument to change."""


class ForeignFormatError(InputError):
    """A file has one of our endings, but is of a kind that we do not read. It need not be damaged."""


class FieldTooLargeError(InputError):
    """A smear has too many cells to be analysed in one piece."""


def require_known(name: object, known: Collection[str], what: str) -> None:
    """Refuse a name that is not among the known ones, and suggest the nearest."""
    if isinstance(name, str) and name in known:
        return
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    raise InputError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(known)}.")
