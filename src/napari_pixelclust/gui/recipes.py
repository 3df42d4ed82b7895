"""A result in the viewer as a recipe or a script, and a recipe as a result in the viewer."""

import base64
import io
from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Image

from ..algorithms.registry import find_method
from ..core.errors import InputError
from ..core.stored import plain
from ..io.images import read_image
from ..pipeline import checked_settings
from ..recipe import Recipe
from ..smears.analyses import ANALYSES
from .image_source import ImageSource
from .runs import Run
from .smear_runs import SmearRun, smear_work


def recipe_of(run: Run | SmearRun) -> Recipe:
    """A pixel size belongs to the image, so it is left out."""
    if isinstance(run, SmearRun):
        return Recipe(run.analysis.name, {**run.settings, "pixel_size": None})
    return Recipe.of(run.result, run.names)


def recipe_work(
    recipe: Recipe, layer: Image, source: ImageSource, mask: Callable[[], Any]
) -> Callable[[], Run | SmearRun]:
    if recipe.task in ANALYSES:
        return smear_work(ANALYSES[recipe.task], layer, recipe.options)

    def work() -> Run:
        inputs = {"mask": mask()}
        result = recipe.apply(source.data, channel_axis=source.channel_axis, spacing=source.spacing, **inputs)
        return Run(source, result, names=recipe.class_names, inputs=inputs, recipe=recipe).counted()

    return work


def script_for(run: Run | SmearRun) -> str:
    """Python that repeats the run. Strokes and masks are in it, compressed. Corrections by hand are not."""
    arrays: dict[str, Any] = {}
    if isinstance(run, SmearRun):
        defaults = run.analysis.checked({})
        call, options = f"pc.analyze_{run.analysis.name}(", _changed(run.settings, defaults)
    else:
        settings, arrays = (
            dict(run.result.settings),
            {name: value for name, value in run.inputs.items() if value is not None},
        )
        method = find_method(settings.pop("method"))
        defaults = checked_settings(method, {}) | {"channel_axis": "auto", "n_clusters": None}
        options = _changed({name: value for name, value in settings.items() if name not in arrays}, defaults)
        call = "pc.segment("
        if run.recipe:
            call, options = (
                f"pc.Recipe.from_content({run.recipe.content()!r}).apply(",
                {"channel_axis": settings["channel_axis"]},
            )
        else:
            options = {"method": method.name, **options}
        if len(set(run.source.spacing)) > 1:
            options["spacing"] = list(run.source.spacing)

    lines = [*_imports(bool(arrays)), _image_line(run.source)]
    if arrays:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, **arrays)
        lines.append(f"painted = np.load(io.BytesIO(base64.b64decode({base64.b64encode(buffer.getvalue())!r})))")
    arguments = [
        "image",
        *(f"{name}={_literal(value)}" for name, value in options.items()),
        *(f"{name}=painted[{name!r}]" for name in arrays),
    ]
    return "\n".join([*lines, f"result = {call}", *(f"    {argument}," for argument in arguments), ")", ""])


def _changed(settings: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in plain(settings).items() if name not in defaults or value != defaults[name]}


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return "float('inf')" if value == np.inf else repr(value)


def _imports(has_arrays: bool) -> list[str]:
    return [
        *(["import base64", "import io", "", "import numpy as np"] if has_arrays else []),
        "import napari_pixelclust as pc",
        "",
    ]


def _image_line(source: ImageSource) -> str:
    """From the file, if that gives the very pixels of the layer. Otherwise the script is for napari's console."""
    path = source.layer.source.path
    try:
        if path and np.array_equal(read_image(path).data, source.data, equal_nan=True):
            return f"image = pc.read_image({path!r}).data"
    except InputError:
        pass
    return f"image = viewer.layers[{source.layer.name!r}].data" + (
        f"[{source.level}]" if source.layer.multiscale else ""
    )
