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
    annotation = Annotated[(str if option.choices else option.kind) | None, flag]  # type: ignore[valid-type]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _with_a_flag_for_each_option(command: Callable[..., None]) -> Callable[..., None]:
    """Replace ``**options`` in the signature, from the registry. A flag that is not given arrives as None."""
    fixed = list(inspect.signature(command).parameters.values())[:-1]
    declared: dict[str, dict[str, Option]] = {name: {"": option} for name, option in COMMON_OPTIONS.items()}
    for method in registry().values():
        for name, option in method.options.items():
            declared.setdefault(name, {})[method.name] = option
    flags = {name: _flag(by_method) for name, by_method in declared.items()}
    command.__signature__ = inspect.Signature([*fixed, *flags.values()])  # type: ignore[attr-defined]
    command.__annotations__ |= {name: flag.annotation for name, flag in flags.items()}
    return command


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


@app.command()
def malaria(
    inputs: Inputs,
    out: Out,
    single_cell: Annotated[bool, typer.Option(help="Each image is one red cell, cut out on black.")] = False,
    cell_diameter: Annotated[
        float | None, typer.Option(help="Of a red cell, in pixels. By default it is found.")
    ] = None,
    pixel_size: Annotated[float | None, typer.Option(help="Micrometres a pixel, for areas in µm².")] = None,
    method: MethodName = DEFAULT_METHOD,
) -> None:
    """Count red cells and infected ones in thin-film photographs, and pool them as the fields of one slide."""
    from .batch.jobs import malaria_job
    from .smears.malaria.summary import in_words, pool_malaria

    options = {"single_cell": single_cell, "cell_diameter": cell_diameter, "pixel_size": pixel_size}
    rows, status = _process(inputs, out, lambda: malaria_job(method, options))
    typer.echo(f"Parasitaemia over {len(rows)} field(s): {in_words(pool_malaria(rows))}")
    raise typer.Exit(status)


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
