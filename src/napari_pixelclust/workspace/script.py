"""A run as Python that repeats it. Whatever a user typed goes in by `repr`."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..algorithms.registry import find_method
from ..segmentation.pipeline import checked_settings
from ..storage.stored import plain
from .run import Run


def script_for(run: Run[Any], image_expression: str) -> str:
    """Write the script. Strokes and masks are in it, compressed. Corrections by hand are not."""
    if run.recipe.lesson:
        return _script(image_expression, f"pc.Recipe.from_content({run.recipe.content()!r}).apply", {}, {})
    if analysis := run.analysis:
        options = _changed(run.recipe.settings(), analysis.checked({}))
        return _script(image_expression, f"pc.{analysis.function.__name__}", options, {})
    settings = {name: value for name, value in run.automatic.settings.items() if name not in run.inputs}
    method = find_method(settings.pop("method"))
    if run.recipe.model:
        function = f"pc.Recipe.from_content({run.recipe.content()!r}).apply"
        options = {"channel_axis": settings["channel_axis"]}
    else:
        defaults = checked_settings(method, {}) | {"channel_axis": "auto", "n_clusters": None}
        function, options = "pc.segment", {"method": method.name, **_changed(settings, defaults)}
    if len(set(spacing := run.automatic.pixels.spacing or ())) > 1:
        options["spacing"] = list(spacing)
    return _script(image_expression, function, options, run.inputs)


def _script(image_expression: str, function: str, options: Mapping[str, Any], arrays: Mapping[str, Any]) -> str:
    lines = ["import napari_pixelclust as pc", "", f"image = {image_expression}"]
    if arrays:
        np.savez_compressed(buffer := io.BytesIO(), **arrays)
        packed = base64.b64encode(buffer.getvalue())
        lines = ["import base64", "import io", "", "import numpy as np", *lines]
        lines.append(f"painted = np.load(io.BytesIO(base64.b64decode({packed!r})))")
    lines += [f"result = {function}(", "    image,"]
    lines += [f"    {name}={_literal(value)}," for name, value in options.items()]
    lines += [f"    {name}=painted[{name!r}]," for name in arrays]
    return "\n".join([*lines, ")", ""])


def _changed(settings: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in plain(settings).items() if name not in defaults or value != defaults[name]}


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return "float('inf')" if value == np.inf else repr(value)
