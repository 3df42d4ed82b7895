"""Flags from the declared options, and options from the flags that were given."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from ..algorithms.registry import registry
from ..core.errors import InputError
from ..core.options import Option
from ..pixels.inputs import ChannelAxis
from ..segmentation.pipeline import COMMON_OPTIONS


def _flag(by_method: dict[str, Option]) -> inspect.Parameter:
    """Make one flag for the options of one name. Its help says what it means to which methods."""
    users: dict[str, list[str]] = {}
    for method, option in by_method.items():
        users.setdefault(option.help, []).append(method)
    everywhere = len(users) == 1 and len(by_method) == len(registry())
    text = " ".join(
        meaning if everywhere or not names[0] else f"For {', '.join(names)}: {meaning}"
        for meaning, names in users.items()
    )
    metavar = "NAME" if option.choices else "|".join(["INTEGER", *option.words]) if option.words else None
    flag = typer.Option(help=text, rich_help_panel="Methods" if all(by_method) else "Clustering", metavar=metavar)
    return keyword(option.name, (str if metavar else option.kind) | None, None, flag)


def keyword(name: str, kind: Any, default: Any, flag: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag])


def with_flags(command: Callable[..., None], flags: list[inspect.Parameter]) -> Callable[..., None]:
    """Put the flags in the place of ``**options`` in the command's signature."""
    fixed = list(inspect.signature(command).parameters.values())[:-1]
    command.__signature__ = inspect.Signature([*fixed, *flags])  # type: ignore[attr-defined]
    command.__annotations__ |= {flag.name: flag.annotation for flag in flags}
    return command


def with_a_flag_for_each_option(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each option in the registry. A flag that is not given arrives as None."""
    declared: dict[str, dict[str, Option]] = {name: {"": option} for name, option in COMMON_OPTIONS.items()}
    for method in registry().values():
        for name, option in method.options.items():
            if not option.is_array:
                declared.setdefault(name, {})[method.name] = option
    own = inspect.signature(command).parameters
    return with_flags(command, [_flag(by_method) for name, by_method in declared.items() if name not in own])


def flags_given(options: dict[str, Any]) -> dict[str, Any]:
    """Keep the flags that were set. One that takes a word or a number arrives as text, and is converted."""
    given = {name: value for name, value in options.items() if value is not None}
    return {
        name: int(value) if isinstance(value, str) and value.isdecimal() else value for name, value in given.items()
    }


def channel_axis_of(text: str) -> ChannelAxis:
    if text.lower() in ("auto", "none"):
        return "auto" if text.lower() == "auto" else None
    try:
        return int(text)
    except ValueError:
        raise InputError(f"--channel-axis must be a whole number, 'none' or 'auto', not {text!r}.") from None
