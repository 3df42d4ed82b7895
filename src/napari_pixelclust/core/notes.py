"""Notes: sentences on a result, each with a code and a level for programs to go by."""

from collections.abc import Iterable
from typing import Any, Literal, Self

Level = Literal["info", "warning"]


class Note(str):
    """A sentence for the user.

    Attributes
    ----------
    code
        Names the kind of note. It stays the same when the wording changes.
    level
        "warning" if the result may be wrong or mean little, and "info" if the note only says what was done.
    """

    code: str
    level: Level

    def __new__(cls, code: str, level: Level, text: str) -> Self:
        note = super().__new__(cls, text)
        note.code, note.level = code, level
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return Note, (self.code, self.level, str(self))


def info(code: str, text: str) -> Note:
    return Note(code, "info", text)


def warning(code: str, text: str) -> Note:
    return Note(code, "warning", text)


def note_columns(notes: Iterable[Note]) -> dict[str, str]:
    """Write notes as two cells of a table: their sentences, and the codes of those that are warnings."""
    notes = list(notes)
    codes = dict.fromkeys(note.code for note in notes if note.level == "warning")
    return {"notes": " ".join(notes), "warnings": " ".join(codes)}
