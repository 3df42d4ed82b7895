"""Read a function's options from its signature, so that checks, widgets, flags and docs share one declaration.

An option is annotated as ``Annotated[type, bounds..., "help for the user"]``.
"""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, Literal

import numpy as np

from .errors import InputError, require_known

Relation = Literal["gt", "ge", "lt", "le"]
_RELATIONS: dict[Relation, str] = {"gt": "above", "ge": "of at least", "lt": "below", "le": "at most"}
_KINDS = {bool: "True or False", int: "a whole number", float: "a number"}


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
        """Whether it is declared as ``Any``: its method checks it, and it has no flag and no plain control."""
        return self.kind is Any

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The words that may stand in place of a number, such as "auto"."""
        members = () if self.choices else typing.get_args(self.annotation.__origin__)
        return tuple(word for member in members for word in typing.get_args(member))

    @property
    def choices(self) -> tuple[str, ...]:
        return typing.get_args(self.kind)

    @cached_property
    def accepts_none(self) -> bool:
        """Whether None is declared as a value, as in ``float | None``."""
        return type(None) in typing.get_args(self.annotation.__origin__)

    def bound(self, relation: Relation) -> float | None:
        """Return the declared limit of this kind, if there is one."""
        return next((getattr(item, relation) for item in self.annotation.__metadata__ if hasattr(item, relation)), None)

    def checked(self, value: Any) -> Any:
        """Return the value in its declared type, or raise an `InputError` that says what is allowed."""
        if self.is_array or (value is None and self.accepts_none) or (isinstance(value, str) and value in self.words):
            return value
        if self.choices:
            if isinstance(value, str) or self.kind is self.annotation.__origin__:
                require_known(value, self.choices, self.name)
            return value
        try:
            validate = _validator(self.kind, self.annotation.__metadata__)
            return validate(value.item() if isinstance(value, np.generic) else value)
        except ValueError:  # pydantic's message names neither the argument nor all that is allowed
            raise InputError(f"{self.name} must be {self._allowed()}, not {value!r}.") from None

    def _allowed(self) -> str:
        limits = " and".join(
            f" {words} {limit:.10g}"
            for relation, words in _RELATIONS.items()
            if (limit := self.bound(relation)) is not None
        )
        others = [*map(repr, self.words), *(["None"] if self.accepts_none else [])]
        return ", or ".join([_KINDS[self.kind] + limits, *others])


@cache
def _validator(kind: type, constraints: tuple[Any, ...]) -> Callable[[Any], Any]:
    """Build pydantic's check of a plain type. It is strict, so that "2" is no number and 1 is not True."""
    from pydantic import ConfigDict, TypeAdapter  # slow to import, and a call with default options needs none

    annotation: Any = Annotated[(kind, *constraints)]
    return TypeAdapter(annotation, config=ConfigDict(strict=True, allow_inf_nan=False)).validate_python


def options_of(function: Callable[..., Any]) -> dict[str, Option]:
    """Return an `Option` for each parameter that is annotated with help."""
    return {
        name: Option(name, parameter.annotation, parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if typing.get_origin(parameter.annotation) is Annotated
    }
