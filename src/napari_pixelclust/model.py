"""A fitted model: it labels other images, and saves as versioned JSON."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np

from .core.arrays import Array, Floats, Indices
from .core.errors import InputError, require_known
from .core.memberships import Fuzziness
from .pixels.features import FEATURES, feature_names
from .pixels.inputs import ChannelAxis, as_pixels
from .pixels.labelling import label_pixels
from .pixels.source import Pixels


@dataclass(frozen=True, eq=False)
class Model:
    """Cluster centres, and what is needed to apply them to another image.

    Attributes
    ----------
    method
        The name of the method that fitted it.
    centers
        (clusters, features), in feature units.
    classes
        The label of each cluster. Several clusters may share one.
    features
        The colour features in which the centres lie.
    channels, dtype, white
        The number of channels (without alpha), the dtype and the value of white of the image it was fitted to.
    fuzziness
        How memberships fall with distance; None for a hard method.
    """

    method: str
    centers: Floats
    classes: Indices
    features: str
    channels: int
    dtype: str
    white: float
    fuzziness: Fuzziness | None = None

    def predict(self, image: Any, *, channel_axis: ChannelAxis = "auto", mask: Any = None) -> Array:
        """Label another image, of the same channels and scale of values. The arguments are those of `segment`."""
        pixels = as_pixels(image, "native", channel_axis, mask)
        if pixels.channels != self.channels:
            raise InputError(
                f"The model was fitted to {self.channels} channel(s), but the image has {pixels.channels}. "
                "Check channel_axis, or fit a model to this kind of image."
            )
        if self._has_another_scale(pixels):
            raise InputError(
                f"The model was fitted to {self.dtype} values on a scale of {self.white:g}, but the image has "
                f"{pixels.dtype_name} values on a scale of {pixels.white:g}. Convert the image, or fit a model to it."
            )
        pixels = replace(pixels, features=self.features, stated_white=self.white)
        return label_pixels(pixels, self.centers, np.asarray(self.classes))[0]

    def _has_another_scale(self, pixels: Pixels) -> bool:
        """White is judged from the values, so it differs between dim and bright images of one camera too."""
        dtypes = {self.dtype, pixels.dtype_name}
        if len(dtypes) == 1:
            return self.white == 1 < pixels.white and np.abs(self.centers).max() <= 2 and "float" in self.dtype
        if dtypes & {"uint8", "int8"}:
            return bool(dtypes & {"uint16", "int16"}) or self.white != pixels.white
        return (self.white == 1) != (pixels.white == 1)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `load_model`."""
        from .core.model_file import write_model  # here, because pydantic is slow to import

        write_model(
            {**vars(self), "centers": self.centers.tolist(), "classes": np.asarray(self.classes).tolist()}, path
        )


def load_model(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote."""
    from .core.model_file import read_model

    fields = read_model(path)
    require_known(fields["features"], FEATURES, "features in the model")
    n_features = len(feature_names(fields["features"], fields["channels"]))
    if any(len(center) != n_features for center in fields["centers"]):
        raise InputError(f"{path} is not a valid model: each of its centers must have {n_features} feature(s).")
    return Model(**{**fields, "centers": np.array(fields["centers"]), "classes": np.array(fields["classes"])})
