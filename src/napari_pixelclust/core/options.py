"""Read a function's options from its signature, so that checks, widgets, flags and docs share one declaration.

An option is annotated as ``Annotated[type, bounds..., "help for the user"]``.
"""

import inspect
import operator
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np

from .errors import InputError, require_known

Relation = Literal["gt", "ge", "lt", "le"]
_RELATIONS: dict[Relation, str] = {"gt": "above", "ge": "of at least", "lt": "below", "le": "at most"}


@dataclass(frozen=True)
class Option:
    """One keyword argument that a user may set."""

    name: str
    annotation: Any
    default: Any

    @property
    def help(self) -> str:
        return next(item for item in self.annotation.__metadata__ if isinstance(item, str))

    @cached_property
    def kind(self) -> Any:
        """The type to ask for in a form or on the command line: of a union, its first member."""
        declared = self.annotation.__origin__
        return declared if typing.get_origin(declared) in (None, Literal) else typing.get_args(declared)[0]

    @property
    def is_array(self) -> bool:
        """Declared as ``Any``: its method checks it, and it has no flag and no plain control."""
        return self.kind is Any

    @cached_property
    def words(self) -> tuple[str, ...]:
        """What may stand in place of a number, such as "auto"."""
        members = () if self.choices else typing.get_args(self.annotation.__origin__)
        return tuple(word for member in members for word in typing.get_args(member))

    @property
    def choices(self) -> tuple[str, ...]:
        return typing.get_args(self.kind)

    def bound(self, relation: Relation) -> float | None:
        return next((getattr(item, relation) for item in self.annotation.__metadata__ if hasattr(item, relation)), None)

    def checked(self, value: Any) -> Any:
        """The value in its declared type, or an `InputError` that says what is allowed."""
        if self.is_array or (isinstance(value, str) and value in self.words):
            return value
        if self.choices:
            if isinstance(value, str) or self.kind is self.annotation.__origin__:
                require_known(value, self.choices, self.name)
            return value
        if self.kind is bool:
            if isinstance(value, bool | np.bool_):
                return bool(value)
            raise InputError(f"{self.name} must be True or False, not {value!r}.")
        number = int | np.integer if self.kind is int else int | float | np.integer | np.floating
        finite = isinstance(value, number) and not isinstance(value, bool) and -np.inf < value < np.inf
        if finite and all(holds(value, limit) for _, holds, limit in self._limits):
            return self.kind(value)
        allowed = " and ".join(f"{words} {limit:.10g}" for words, _, limit in self._limits)
        what = "a whole number" if self.kind is int else "a number"
        allowed += "".join(f", or {word!r}" for word in self.words)
        raise InputError(f"{self.name} must be {what} {allowed}, not {value!r}.")

    @cached_property
    def _limits(self) -> list[tuple[str, Callable[[Any, Any], bool], float]]:
        return [
            (words, getattr(operator, relation), limit)
            for relation, words in _RELATIONS.items()
            if (limit := self.bound(relation)) is not None
        ]


def options_of(function: Callable[..., Any]) -> dict[str, Option]:
    """The parameters that are annotated with help."""
    return {
        name: Option(name, parameter.annotation, parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if typing.get_origin(parameter.annotation) is Annotated
    }
