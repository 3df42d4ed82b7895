"""A control for each declared option. magicgui's own guesses would change defaults and ignore bounds."""

import html
import math
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, FloatSpinBox, SpinBox
from magicgui.widgets.bases import ValueWidget

from ..core.options import Option

_LARGEST = 2**31 - 1
_LABELS = {"n_clusters": "clusters", "init": "start", "n_init": "starts", "max_iter": "iterations", "tol": "tolerance"}


def tooltip(text: str) -> str:
    """As rich text, which Qt wraps; escaped, so that a name stays text."""
    return f"<qt>{html.escape(text)}</qt>"


def control_for(option: Option, default: Any) -> ValueWidget[Any]:
    shared = {
        "name": option.name,
        "label": _LABELS.get(option.name, option.name),
        "tooltip": tooltip(f"{option.help} ({option.name})"),
        "value": default,
    }
    if option.choices:
        return ComboBox(choices=option.choices, **shared)
    if option.kind is bool:
        return CheckBox(**shared)
    if option.kind is int:
        low, high = _range(option, 1)
        return SpinBox(min=int(low), max=int(high), **shared)
    decimals = max(3, 3 - math.floor(math.log10(abs(default) or 1)))
    low, high = _range(option, 10.0**-decimals)
    box = FloatSpinBox(min=low, max=high, step=10.0**-decimals, **shared)
    box.native.setSingleStep(10.0 ** (2 - decimals))
    return box


def _range(option: Option, resolution: float) -> tuple[float, float]:
    above, least, below, most = (option.bound(relation) for relation in ("gt", "ge", "lt", "le"))
    low = above + resolution if above is not None else -_LARGEST if least is None else least
    high = below - resolution if below is not None else _LARGEST if most is None else most
    return low, high
