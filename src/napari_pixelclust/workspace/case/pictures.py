"""Read a field's image again, whole or around its cells."""

from collections.abc import Iterable
from typing import Any

from ...core.arrays import Array
from ...core.errors import InputError
from ...core.image_file import ImageFile
from ...io.images import read_image
from ...smears.imaging.crops import cell_picture, square_around, white_of
from ...smears.imaging.focal_planes import as_one_plane
from .fields import Field
from .pool import Pool

_GLASS_SIDE = 1024  # pixels around a cell of a slide, from which the glass's brightness is taken


def image_of(field: Field) -> ImageFile:
    """Read the plane that was analysed. A slide's pixels are lazy."""
    source = field.source
    if not source.image.exists():
        raise InputError(f"The image {source.image} is missing. Put it back, or run the batch on its new place.")
    image: ImageFile = as_one_plane(read_image(source.image), field.recipe["options"].get("plane"))
    if source.content and source.content != source.content_of(source.image):
        raise InputError(f"The image {source.image} has changed since it was analysed. Run the batch again.")
    return image


def cell_pictures(pool: Pool, number: int, places: Iterable[Any], side: int) -> list[Array]:
    """Make a (side, side, 3) uint8 picture of the cell at each of these rows and columns of a field."""
    field = pool.fields[number]
    data: Any = image_of(field).data
    span, white, pictures = pool.diameter_of(number) * pool.analysis.presentation.crop_diameters, 0.0, []
    for y, x in places:
        white = white or white_of(square_around(data, y, x, _GLASS_SIDE) if field.source.is_slide else data)
        pictures.append(cell_picture(square_around(data, y, x, span), white, side))
    return pictures
