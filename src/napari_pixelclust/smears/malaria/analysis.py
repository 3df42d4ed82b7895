"""From a photograph to a `Film`."""

from typing import Any

from ...algorithms.registry import DEFAULT_METHOD
from ...pixels.inputs import is_slide
from ..analysis import MALARIA, CellDiameter, OneRedCell
from ..imaging.photograph import Photograph
from ..imaging.units import PixelSize, area_unit
from ..tiling.regions import as_one_plane
from .classes import Film
from .detection.detect import film_of
from .detection.examination import examine
from .slide import film_in_tiles


def analyze_malaria(
    image: Any,
    *,
    single_cell: OneRedCell = False,
    cell_diameter: CellDiameter = None,
    pixel_size: PixelSize = None,
    method: str = DEFAULT_METHOD,
    tiled: bool = False,
) -> Film:
    """Count the red cells of a stained thin film, and mark the infected ones. See docs/malaria.md.

    Parameters
    ----------
    image : array or ImageFile
        One RGB(A) field, of any real dtype.
    single_cell : bool
        The image is one cell, cut out on black. It is counted even if it touches the edge.
    cell_diameter : float, optional
        Of a red cell, in pixels. By default it is found.
    pixel_size : float or dict, optional
        Micrometres a pixel, or {"Y": ..., "X": ...}. Areas are then in µm².
    method : str
        The name, from `methods`, of the clustering that parts cells from glass and parasites from cells.
    tiled : bool
        Work on overlapping tiles, as is always done for a large file or Dask array. See docs/batch.md.
    """
    settings = MALARIA.checked({"single_cell": single_cell, "cell_diameter": cell_diameter, "method": method})
    unit, image = area_unit(image, pixel_size), as_one_plane(image)
    if (tiled or is_slide(image)) and not single_cell:
        return film_in_tiles(image, settings["cell_diameter"], unit, method)
    photograph = Photograph.of(image)
    found = examine(photograph, single_cell, settings["cell_diameter"], method)
    return film_of(photograph, found, single_cell, unit, method)
