"""The `pixelclust` command."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from .algorithms.registry import DEFAULT_METHOD, registry
from .core.errors import InputError
from .core.options import Option
from .pipeline import COMMON_OPTIONS
from .pixels.inputs import ChannelAxis
from .smears.analyses import ANALYSES, MALARIA, PIXEL_SIZE, Analysis

app = typer.Typer(
    help="Segment microscopy images by clustering their pixels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Inputs = Annotated[list[Path], typer.Argument(help="PNG, JPEG, BMP or TIFF files.", readable=False)]
Out = Annotated[Path, typer.Option(help="The folder for the results.", file_okay=False)]
MethodName = Annotated[str, typer.Option(help="A name from `pixelclust methods`.")]


def _flag(by_method: dict[str, Option]) -> inspect.Parameter:
    """One flag for an option of this name. Its help says what it means to which methods."""
    users: dict[str, list[str]] = {}
    for method, option in by_method.items():
        users.setdefault(option.help, []).append(method)
    everywhere = len(users) == 1 and len(by_method) == len(registry())
    text = " ".join(
        meaning if everywhere or not names[0] else f"For {', '.join(names)}: {meaning}"
        for meaning, names in users.items()
    )
    flag = typer.Option(help=text, rich_help_panel="Clustering", metavar="NAME" if option.choices else None)
    return _keyword(option.name, (str if option.choices else option.kind) | None, None, flag)


def _keyword(name: str, kind: Any, default: Any, flag: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, flag])


def _with_flags(command: Callable[..., None], flags: list[inspect.Parameter]) -> Callable[..., None]:
    """Put them in the place of ``**options`` in the signature."""
    fixed = list(inspect.signature(command).parameters.values())[:-1]
    command.__signature__ = inspect.Signature([*fixed, *flags])  # type: ignore[attr-defined]
    command.__annotations__ |= {flag.name: flag.annotation for flag in flags}
    return command


def _with_a_flag_for_each_option(command: Callable[..., None]) -> Callable[..., None]:
    """From the registry. A flag that is not given arrives as None."""
    declared: dict[str, dict[str, Option]] = {name: {"": option} for name, option in COMMON_OPTIONS.items()}
    for method in registry().values():
        for name, option in method.options.items():
            declared.setdefault(name, {})[method.name] = option
    return _with_flags(command, [_flag(by_method) for by_method in declared.values()])


@app.command()
@_with_a_flag_for_each_option
def segment(
    inputs: Inputs,
    out: Out,
    method: MethodName = DEFAULT_METHOD,
    channel_axis: Annotated[str, typer.Option(help="The axis of the channels, 'none', or 'auto'.")] = "auto",
    metrics: Annotated[bool, typer.Option(help="Add the twelve metrics to summary.csv.")] = True,
    **options: Any,
) -> None:
    """Write labels, an overlay and a model for each image, and summary.csv with a row for each."""
    from .batch.jobs import segment_job  # the decoders are slow to import

    given = {name: value for name, value in options.items() if value is not None}
    _, status = _process(inputs, out, lambda: segment_job(method, _channel_axis(channel_axis), given, metrics))
    raise typer.Exit(status)


def _analysis_command(analysis: Analysis) -> None:
    def command(inputs: Inputs, out: Out, method: MethodName = DEFAULT_METHOD, **options: Any) -> None:
        from .batch.jobs import analysis_job
        from .smears.malaria.summary import in_words, pool_malaria

        rows, status = _process(inputs, out, lambda: analysis_job(analysis, options | {"method": method}))
        if analysis is MALARIA:
            typer.echo(f"Parasitaemia over {len(rows)} field(s): {in_words(pool_malaria(rows))}")
        raise typer.Exit(status)

    flags = [
        _keyword(option.name, option.annotation.__origin__, option.default, typer.Option(help=option.help))
        for option in (*analysis.options, PIXEL_SIZE)
    ]
    app.command(analysis.name, help=analysis.description)(_with_flags(command, flags))


for _analysis in ANALYSES.values():
    _analysis_command(_analysis)


def _process(inputs: list[Path], out: Path, make_job: Callable[[], Any]) -> tuple[list[dict[str, Any]], int]:
    """The rows of the files that did not fail, and the exit status."""
    from .batch.files import SUMMARY, process_files

    rows = []
    try:
        for row in process_files(inputs, out, make_job()):
            rows.append(row)
            typer.echo(
                f"{row['status']:7}{typer.format_filename(row['file'])}  {row['reason'] or row['notes']}".rstrip()
            )
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from error
    typer.echo(f"Results are in {out.resolve()}; start with {SUMMARY}.")
    done = [row for row in rows if row["status"] == "ok"]
    return done, int(len(done) < len(rows))


@app.command()
def methods() -> None:
    """List the clustering methods and their options."""
    table = Table("Method", "What it does", "Options and defaults", box=None, leading=1)
    for name, method in registry().items():
        defaults = " ".join(f"{option.name}={option.default}" for option in method.options.values())
        table.add_row(name, method.description, defaults)
    Console(markup=False).print(table)


def _channel_axis(text: str) -> ChannelAxis:
    if text.lower() in ("auto", "none"):
        return "auto" if text.lower() == "auto" else None
    try:
        return int(text)
    except ValueError:
        raise InputError(f"--channel-axis must be a whole number, 'none' or 'auto', not {text!r}.") from None
