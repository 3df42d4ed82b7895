"""A control for each declared option. magicgui's own guesses would change defaults and ignore bounds."""

import html
import math
from typing import Any

from annotated_types import Unit
from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox, SpinBox
from magicgui.widgets.bases import ValueWidget

from ...core.options import Option

_MAX_INT = 2**31 - 1
_OPTIONAL_DECIMALS = 4
_LABELS = {
    "n_clusters": "clusters",
    "init": "start",
    "n_init": "starts",
    "max_iter": "iterations",
    "tol": "tolerance",
    "min_clusters": "from",
    "max_clusters": "up to",
    "screen": "Set unusable images aside",
    "illumination": "Even out the light",
}


class _NumberOrWord(FloatSpinBox):
    """A whole number, or the word, which lies one step below the least. magicgui's SpinBox cannot show one."""

    def __init__(self, word: str | None, least: int, **options: Any) -> None:
        self._word = word
        super().__init__(min=least - 1, step=1, **options)
        self.native.setDecimals(0)
        self.native.setSpecialValueText(word or "automatic")

    @property
    def value(self) -> Any:
        number = self.get_value()
        return self._word if number == self.min else int(number)

    @value.setter
    def value(self, value: Any) -> None:
        FloatSpinBox.value.fset(self, self.min if value == self._word else value)  # type: ignore[attr-defined]


class _OptionalNumber(FloatSpinBox):
    """A positive number, or None, which lies at 0."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min=0, step=10.0**-_OPTIONAL_DECIMALS, **options)
        self.native.setSpecialValueText("automatic")

    @property
    def value(self) -> Any:
        return self.get_value() or None

    @value.setter
    def value(self, value: Any) -> None:
        FloatSpinBox.value.fset(self, value or 0)  # type: ignore[attr-defined]


def tooltip(text: str) -> str:
    """Make a tooltip of rich text, which Qt wraps. It is escaped, so that a name stays text."""
    return f"<qt>{html.escape(text)}</qt>"


def control_for(option: Option, default: Any) -> ValueWidget[Any]:
    """Make the control for an option, with its bounds and help, set to `default`."""
    if default is None and option.kind is float:
        units = [item.unit for item in option.annotation.__metadata__ if isinstance(item, Unit)]
        label, most = ", ".join([option.name.replace("_", " "), *units]), option.bound("le") or _MAX_INT
        return _OptionalNumber(name=option.name, label=label, max=most, tooltip=tooltip(option.help))
    if default is None and option.kind is int and option.accepts_none:
        least = int(_range(option, 1)[0])
        return _NumberOrWord(None, least, name=option.name, value=least - 1, max=_MAX_INT, tooltip=tooltip(option.help))
    hint = f" Step below the least number for {option.words[0]!r}." if option.words else ""
    shared = {
        "name": option.name,
        "label": _LABELS.get(option.name, option.name.replace("_", " ")),
        "tooltip": tooltip(f"{option.help}{hint} ({option.name})"),
        "value": default,
    }
    if option.choices:
        return ComboBox(choices=option.choices, **shared)
    if option.kind is bool and option.accepts_none:
        return ComboBox(choices=[("automatic", None), ("yes", True), ("no", False)], **shared)
    if option.kind is bool:
        return CheckBox(**shared)
    if option.kind is int:
        low, high = _range(option, 1)
        if option.words:
            return _NumberOrWord(option.words[0], int(low), max=int(high), **shared)
        return SpinBox(min=int(low), max=int(high), **shared)
    decimals = max(3, 3 - math.floor(math.log10(abs(default) or 1)))
    low, high = _range(option, 10.0**-decimals)
    box = FloatSpinBox(min=low, max=high, step=10.0**-decimals, **shared)
    box.native.setSingleStep(10.0 ** (2 - decimals))
    return box


def _range(option: Option, resolution: float) -> tuple[float, float]:
    """Return an option's minimum and maximum. An open bound moves inwards by `resolution`."""
    above, least, below, most = (option.bound(relation) for relation in ("gt", "ge", "lt", "le"))
    low = above + resolution if above is not None else -_MAX_INT if least is None else least
    high = below - resolution if below is not None else _MAX_INT if most is None else most
    return low, high
