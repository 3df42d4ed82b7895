"""What a reader does to a case, in the form in which it is stored. docs/review.md describes it."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, TypeAdapter

from ...storage.stored import Stored, Strict
from ..lesson import Lesson


class Header(Stored):
    """The first line of a journal. `images` has the keys of the fields that the case had then."""

    KIND: ClassVar[str] = "review"
    VERSION: ClassVar[int] = 1

    case: str
    task: str
    images: list[str]


class CellVerdict(Strict):
    """A cell is named by its place, since its label changes when the field is analysed again.

    `shown` has the calls that the reader saw, which tell a correction from a confirmation.
    """

    y: float
    x: float
    annotations: dict[str, bool | str]
    shown: dict[str, bool | str]


class _Step(Strict):
    """One that is `joined` is undone together with the one before it."""

    joined: bool = False


class FieldStep(_Step):
    """`key` tells which image it was, and `file` what that was called."""

    file: str
    key: str


class Verdicts(FieldStep):
    """Annotations that are added to those that the cells have."""

    event: Literal["verdicts"] = "verdicts"
    cells: list[CellVerdict]


class Painting(FieldStep):
    """The field's result is now in a file beside the journal, and these are all its verdicts."""

    event: Literal["painting"] = "painting"
    result: str = Field(pattern=r"^[0-9a-f]+\.npz$")
    cells: list[CellVerdict]


class Inclusion(FieldStep):
    """The reader takes a field into the figures, or out."""

    event: Literal["inclusion"] = "inclusion"
    included: bool


class Details(_Step):
    """Such as the reader's name."""

    event: Literal["details"] = "details"
    values: dict[str, str | float]


class Learning(_Step):
    """The lesson from now on, or none. `after` names the recipes' lessons that the fields had followed."""

    event: Literal["learning"] = "learning"
    lesson: Lesson | None
    after: str = ""


class Viewing(FieldStep):
    """The field that the reader is at. It is not undone."""

    event: Literal["viewing"] = "viewing"


class Travel(Strict):
    """The last step is taken back, or made again."""

    event: Literal["undo", "redo"]


Step = Verdicts | Painting | Inclusion | Details | Learning
Event = Step | Viewing | Travel
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])
