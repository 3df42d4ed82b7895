"""The catalogue of methods. Widgets, manifest, command line, checks and docs all derive from it."""

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TypeVar

from ..core.errors import require_known
from ..core.options import Option, options_of
from .problem import Fit

Function = TypeVar("Function", bound=Callable[..., Fit])

FAMILIES = {"hard": "Hard clustering", "moving": "Moving k-means", "fuzzy": "Fuzzy clustering"}  # by folder
DEFAULT_METHOD = "auto"


@dataclass(frozen=True, eq=False)
class Method:
    """A function from a `Problem` to a `Fit`, and what its declaration says."""

    fit: Callable[..., Fit]
    title: str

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


def method(title: str) -> Callable[[Function], Function]:
    """Declare a method. The function's name is its name, and the first line of the docstring its description."""

    def declare(function: Function) -> Function:
        _declared.append(Method(function, title))
        return function

    return declare


@functools.cache
def registry() -> Mapping[str, Method]:
    """Every method in the families' folders: the default first, then by family and name."""
    for family in FAMILIES:
        package = importlib.import_module(f"{__package__}.{family}")
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    order = sorted(_declared, key=lambda m: (m.name != DEFAULT_METHOD, list(FAMILIES).index(m.family), m.name))
    return MappingProxyType({declared.name: declared for declared in order})


def find_method(name: str) -> Method:
    require_known(name, registry(), "method")
    return registry()[name]


def methods() -> Mapping[str, str]:
    """The name and a one-line description of every clustering method."""
    return MappingProxyType({name: declared.description for name, declared in registry().items()})
