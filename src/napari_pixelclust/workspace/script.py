"""A run in the viewer as Python that repeats it. Whatever a user typed goes in by `repr`."""

import base64
import io
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..algorithms.registry import find_method
from ..core.errors import InputError
from ..gui.inputs.image_source import ImageSource
from ..gui.results.clustering_layers import Run
from ..gui.results.smear_runs import SmearRun
from ..io.images import read_image
from ..segmentation.pipeline import checked_settings
from ..storage.stored import plain


def script_for(run: Run | SmearRun) -> str:
    """Strokes and masks are in it, compressed. Corrections by hand are not."""
    if isinstance(run, SmearRun):
        options = _changed(run.settings, run.analysis.checked({}))
        return _script(run.source, f"pc.analyze_{run.analysis.name}", options, {})
    settings = {name: value for name, value in run.result.settings.items() if name not in run.inputs}
    method = find_method(settings.pop("method"))
    if run.recipe:
        function = f"pc.Recipe.from_content({run.recipe.content()!r}).apply"
        options = {"channel_axis": settings["channel_axis"]}
    else:
        defaults = checked_settings(method, {}) | {"channel_axis": "auto", "n_clusters": None}
        function, options = "pc.segment", {"method": method.name, **_changed(settings, defaults)}
    if len(set(run.source.spacing)) > 1:
        options["spacing"] = list(run.source.spacing)
    return _script(run.source, function, options, run.inputs)


def _script(source: ImageSource, function: str, options: Mapping[str, Any], arrays: Mapping[str, Any]) -> str:
    lines = ["import napari_pixelclust as pc", "", f"image = {_image_expression(source)}"]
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


def _image_expression(source: ImageSource) -> str:
    """The file, if that gives the very pixels of the layer. Otherwise the script is for napari's console."""
    layer, path = source.layer, source.layer.source.path
    with suppress(InputError):
        if path and np.array_equal(read_image(path).data, source.data, equal_nan=True):
            return f"pc.read_image({path!r}).data"
    return f"viewer.layers[{layer.name!r}].data" + (f"[{source.level}]" if layer.multiscale else "")
