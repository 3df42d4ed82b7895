"""A fitted model: it labels other images, and saves as versioned JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np

from ..algorithms.registry import SpatialRule, find_method
from ..core.arrays import Array, Floats, Indices
from ..core.errors import InputError, require_known
from ..core.options import options_of
from ..core.progress import report
from ..core.steps import Steps
from ..numerics.costs import Distance, cheapest
from ..numerics.memberships import Fuzziness
from ..pixels.features import FEATURES, feature_names
from ..pixels.inputs import ChannelAxis, Stack, as_chunked, as_pixels
from ..pixels.labelling import label_pixels, relabelled
from ..pixels.neighbours.regions import without_small_regions
from ..pixels.scene import Scene
from ..pixels.source import Pixels
from .bit_depth import has_other_bit_depth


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
    distance
        The method's own distance; None for the Euclidean one.
    context
        The settings with which a spatial method looks at neighbours; None for the others.
    steps
        What is done before and after.
    steered
        Whether painted strokes made its classes.
    """

    method: str
    centers: Floats
    classes: Indices
    features: str
    channels: int
    dtype: str
    white: float
    fuzziness: Fuzziness | None = None
    distance: Distance | None = None
    context: Mapping[str, float] | None = None
    steps: Steps = field(default_factory=Steps)
    steered: bool = False

    @property
    def is_pointwise(self) -> bool:
        """Whether a pixel's label follows from its own value alone."""
        return self.context is None and not self.steps.smoothing and self.steps.min_region < 2

    @property
    def spatial_rule(self) -> SpatialRule | None:
        return None if self.context is None else find_method(self.method).spatial

    def predict(
        self,
        image: Any,
        *,
        channel_axis: ChannelAxis = "auto",
        mask: Any = None,
        spacing: Any = None,
        stack: Stack = "auto",
    ) -> Array:
        """Label another image, of the same channels and scale of values. The arguments are those of `segment`."""
        scene = self.scene_of(image, channel_axis=channel_axis, mask=mask, spacing=spacing, stack=stack)
        classes = np.asarray(self.classes)
        if self.is_pointwise:
            return label_pixels(scene.clustered, self.centers, classes, self.distance)[0]
        return relabelled(self.clusters_of(scene), classes)

    def scene_of(
        self,
        image: Any,
        *,
        channel_axis: ChannelAxis,
        stack: Stack,
        mask: Any = None,
        spacing: Any = None,
        in_tiles: bool = False,
    ) -> Scene:
        """Prepare an image as this model reads it, or refuse one of other channels or another scale."""
        pixels = (as_chunked if in_tiles else as_pixels)(
            image, "native", channel_axis, mask, spacing=spacing, stack=stack
        )
        if pixels.channels != self.channels:
            raise InputError(
                f"The model was fitted to {self.channels} channel(s), but the image has {pixels.channels}. "
                "Check channel_axis, or fit a model to this kind of image."
            )
        if has_other_bit_depth(self, pixels):
            raise InputError(
                f"The model was fitted to {self.dtype} values on a scale of {self.white:g}, but the image has "
                f"{pixels.dtype_name} values on a scale of {pixels.white:g}. Convert the image, or fit a model to it."
            )
        return Scene.of(replace(pixels, features=self.features, stated_white=self.white), self.steps)

    def clusters_of(self, scene: Scene, pinned: tuple[Indices, Indices] | None = None) -> Array:
        """Return each pixel's cluster, from 1. `pinned` gives flat positions and their settled clusters, from 0."""
        numbers = np.arange(1, len(self.centers) + 1)
        if rule := self.spatial_rule:
            report("Labelling")
            order = np.lexsort(self.centers.T[::-1])  # so that ties do not depend on how clusters are numbered
            model, lattice = self.with_clusters(order), scene.lattice
            found = rule.clusters(lattice, model.centers, model.distance, **self.context or {})
            clusters = relabelled(lattice.layout.inside(found), numbers[order])
            if len(scene.hot):
                hot = Pixels(scene.clustered.at(scene.hot).T, scene.hot.shape)
                clusters.reshape(-1)[scene.hot] = label_pixels(hot, self.centers, numbers)[0]
        else:
            clusters = label_pixels(scene.clustered, self.centers, numbers, self.distance)[0]

        def pin(clusters: Array) -> Array:
            if pinned:
                clusters.reshape(-1)[pinned[0]] = pinned[1] + 1
            return clusters

        if self.steps.min_region > 1:
            clusters = without_small_regions(pin(clusters), self.classes, scene.pixels.layout, self.steps.min_region)
        return pin(clusters)

    def nearest_of_class(self, pixels: Pixels, places: Indices, classes: Array) -> Array:
        """Find the nearest cluster, from 1, of the given class for each flat position; 0 if the class has none."""
        clusters = np.zeros(len(places), np.int64)
        for label in np.intersect1d(classes, self.classes):
            own, members = np.flatnonzero(self.classes == label), classes == label
            if len(own) == 1:
                clusters[members] = own[0] + 1
            else:
                model = self.with_clusters(own)
                clusters[members] = own[cheapest(pixels.at(places[members]), model.centers, model.distance)] + 1
        return clusters

    def with_clusters(self, order: Indices) -> "Model":
        """Return the model with its clusters in another order. The classes stay in theirs."""
        return replace(self, centers=self.centers[order], distance=self.distance and self.distance.of_clusters(order))

    def content(self) -> dict[str, Any]:
        """Return the model in the form that is stored as JSON."""
        from .model_file import model_content  # here, because pydantic is slow to import

        return model_content({**vars(self), "classes": np.asarray(self.classes)})

    @classmethod
    def from_content(cls, content: Any) -> "Model":
        """Check the stored form, and build the model from it."""
        from .model_file import model_fields

        fields = model_fields(content)
        find_method(fields["method"])
        require_known(fields["features"], FEATURES, "features in the model")
        n_features = len(feature_names(fields["features"], fields["channels"]))
        if any(len(center) != n_features for center in fields["centers"]):
            raise InputError(f"each of its centers must have {n_features} feature(s)")
        if fields["context"] is not None:
            rule = find_method(fields["method"]).spatial
            options = options_of(rule.clusters) if rule else {}
            if not rule or options.keys() != fields["context"].keys():
                raise InputError(f"its context is not that of {fields['method']}")
            fields["context"] = {name: options[name].checked(value) for name, value in fields["context"].items()}
        return cls(**{**fields, "centers": np.array(fields["centers"]), "classes": np.array(fields["classes"])})

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `load_model`."""
        from ..storage.stored import write_stored

        write_stored(self.content(), path)


def load_model(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote."""
    from ..storage.stored import read_stored, refusing

    with refusing("model", path):
        return Model.from_content(read_stored(path))
