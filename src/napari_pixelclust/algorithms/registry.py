"""The catalogue of methods. Widgets, manifest, command line, checks and docs all derive from it."""

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeVar

from ..core.arrays import Array
from ..core.errors import require_known
from ..core.options import Option, options_of
from .problem import Fit

Function = TypeVar("Function", bound=Callable[..., Fit])

FAMILIES = {  # by folder
    "hard": "Hard clustering",
    "moving": "Moving k-means",
    "fuzzy": "Fuzzy clustering",
    "population": "Population search",
    "spatial": "Spatial clustering",
}
DEFAULT_METHOD = "auto"


class SpatialRule(NamedTuple):
    """How a fitted spatial model reads any image.

    Both functions take a `Lattice`, the centres, the distance, and the fit's context as options. `clusters` returns
    each padded pixel's cluster from 1. `evidence` returns planes on which memberships follow from the distance to the
    centres, with 0 for any further coordinate.
    """

    clusters: Callable[..., Array]
    evidence: Callable[..., Array] | None = None


@dataclass(frozen=True, eq=False)
class Method:
    """A function from a `Problem` to a `Fit`, and what its declaration says.

    Attributes
    ----------
    count
        Whether the number of clusters is "given" by the user, only a "target", the method's "own" finding, or fixed.
    color_features
        What it clusters in a colour photograph, unless the user says otherwise.
    max_features
        A limit, where the cost grows too fast with their number.
    possibilistic
        Whether its memberships are typicalities.
    """

    fit: Callable[..., Fit]
    title: str
    count: Literal["given", "target", "own"] | int = "given"
    color_features: str = "native"
    max_features: int | None = None
    possibilistic: bool = False
    spatial: SpatialRule | None = None

    @property
    def sets_own_count(self) -> bool:
        """Whether it takes no `n_clusters`."""
        return self.count not in ("given", "target")

    @property
    def keeps_count(self) -> bool:
        """Whether, with default options and enough distinct values, it returns as many centres as were asked for."""
        return self.count == "given"

    @property
    def is_spatial(self) -> bool:
        """Whether a pixel's label depends on its neighbours."""
        return self.spatial is not None

    @property
    def name(self) -> str:
        return self.fit.__name__

    @property
    def family(self) -> str:
        return self.fit.__module__.split(".")[-2]

    @property
    def doc(self) -> str:
        return inspect.getdoc(self.fit) or ""

    @property
    def description(self) -> str:
        return self.doc.partition("\n")[0]

    @functools.cached_property
    def options(self) -> dict[str, Option]:
        return options_of(self.fit)


_declared: list[Method] = []


def method(title: str, **traits: Any) -> Callable[[Function], Function]:
    """Declare a method, with any attributes of `Method`. The function gives its name, description and options."""

    def declare(function: Function) -> Function:
        _declared.append(Method(function, title, **traits))
        return function

    return declare


@functools.cache
def registry() -> Mapping[str, Method]:
    """Return every method in the families' folders: the default first, then by family and name."""
    for family in FAMILIES:
        package = importlib.import_module(f"{__package__}.{family}")
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    order = sorted(_declared, key=lambda m: (m.name != DEFAULT_METHOD, list(FAMILIES).index(m.family), m.name))
    return MappingProxyType({declared.name: declared for declared in order})


def find_method(name: str) -> Method:
    """Look up a method by name, or raise an `InputError` that suggests the nearest."""
    require_known(name, registry(), "method")
    return registry()[name]


def methods() -> Mapping[str, str]:
    """Return the name and a one-line description of every clustering method."""
    return MappingProxyType({name: declared.description for name, declared in registry().items()})
