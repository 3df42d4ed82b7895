"""The `pixelclust` command."""

import functools
import inspect
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from .algorithms.registry import DEFAULT_METHOD, find_method, registry
from .core.errors import InputError
from .core.options import Option
from .core.progress import reporting_to
from .pipeline import COMMON_OPTIONS
from .pixels.inputs import ChannelAxis
from .smears.analyses import ANALYSES, MALARIA, PIXEL_SIZE, Analysis

app = typer.Typer(
    help="Segment microscopy images by clustering their pixels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Inputs = Annotated[list[Path], typer.Argument(help="Image files, folders or patterns.", readable=False)]
Out = Annotated[Path, typer.Option(help="The folder for the results.", file_okay=False)]
Channels = Annotated[str, typer.Option(help="The axis of the channels, 'none', or 'auto'.")]
MethodName = Annotated[str, typer.Option(help="A name from `pixelclust methods`.")]


def _batch_option(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Batch")


Workers = Annotated[int | None, _batch_option("The number of processes. By default one a core.")]
Scheduler = Annotated[str | None, _batch_option("The address of a dask.distributed scheduler to send the work to.")]
Shared = Annotated[bool, _batch_option("Fit one model to all the images.")]
Metrics = Annotated[bool, _batch_option("Add the metrics to summary.csv.")]
Objects = Annotated[bool, _batch_option("Write a table of each clustering's connected regions.")]
Outlines = Annotated[bool, _batch_option("Write the objects' outlines as GeoJSON, for QuPath.")]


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
    metavar = "NAME" if option.choices else "|".join(["INTEGER", *option.words]) if option.words else None
    flag = typer.Option(help=text, rich_help_panel="Methods" if all(by_method) else "Clustering", metavar=metavar)
    return _keyword(option.name, (str if metavar else option.kind) | None, None, flag)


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
            if not option.is_array:
                declared.setdefault(name, {})[method.name] = option
    own = inspect.signature(command).parameters
    return _with_flags(command, [_flag(by_method) for name, by_method in declared.items() if name not in own])


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """The flags that were set. One that takes a word or a number arrives as text."""
    given = {name: value for name, value in options.items() if value is not None}
    return {
        name: int(value) if isinstance(value, str) and value.isdecimal() else value for name, value in given.items()
    }


@app.command()
@_with_a_flag_for_each_option
def segment(
    inputs: Inputs,
    out: Out,
    method: MethodName = DEFAULT_METHOD,
    channel_axis: Channels = "auto",
    shared: Shared = False,
    metrics: Metrics = True,
    objects: Objects = False,
    outlines: Outlines = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    **options: Any,
) -> None:
    """Write labels, an overlay and a model for each image, and a summary and a report of them all."""

    def recipe() -> Any:
        from .recipe import Recipe

        return Recipe(find_method(method).name, _given(options) | {"channel_axis": _channel_axis(channel_axis)})

    written = {"metrics": metrics, "objects": objects, "outlines": outlines}
    _run_batch(inputs, recipe, out, scheduler, workers=workers, shared=shared, **written)


@app.command()
def run(
    recipe: Annotated[
        Path, typer.Argument(help="A recipe, saved from napari or Python or by a batch.", readable=False)
    ],
    inputs: Inputs,
    out: Out,
    shared: Shared = False,
    metrics: Metrics = True,
    objects: Objects = False,
    outlines: Outlines = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a saved recipe on each image."""
    written = {"metrics": metrics, "objects": objects, "outlines": outlines}
    _run_batch(inputs, lambda: recipe, out, scheduler, workers=workers, shared=shared, **written)


@app.command()
@_with_a_flag_for_each_option
def compare(
    inputs: Inputs,
    out: Annotated[Path | None, typer.Option(help="A folder for the tables and thumbnails.", file_okay=False)] = None,
    methods: Annotated[
        list[str] | None, typer.Option("--methods", "--method", help="Names, with commas. By default the thesis's ten.")
    ] = None,
    n_clusters: Annotated[str, typer.Option(help="One or several numbers of clusters: 3, or 3,5, or 3-6.")] = "3",
    truth: Annotated[
        list[Path] | None, typer.Option(help="An image of the true classes. Repeat it for each input, in order.")
    ] = None,
    channel_axis: Channels = "auto",
    **options: Any,
) -> None:
    """Run several methods on each image, and print their mean scores. A star marks the best."""
    from .batch.comparing import FileComparison
    from .comparison.trials import cluster_counts, plan

    with tempfile.TemporaryDirectory() as scratch:
        folder, names = out or Path(scratch), methods and ",".join(methods).replace(",", " ").split()
        with _mistakes_in_one_line():
            entries = plan(names or None, cluster_counts(n_clusters), _given(options))
            comparison = FileComparison(inputs, truth or [], folder, entries, _channel_axis(channel_axis))
            status = 0
            for row in comparison.run():
                typer.echo(_line(row))
                status |= row["status"] != "ok"
            table = comparison.finish()
    if out:
        typer.echo(f"Results are in {typer.format_filename(out.resolve())}.")
    if table is not None:
        typer.echo(_starred(table))
    raise typer.Exit(status)


def _starred(table: Any) -> str:
    from .comparison.table import scored_columns

    cells = table.set_index(["method", "n_clusters"])[["clusters", "vxb_kind"]].copy()
    for name in scored_columns(table):
        marks = ["*" if name in best.split() else " " for best in table["best"]]
        cells[name] = [f"{value:.5g}{mark}" for value, mark in zip(table[name], marks, strict=True)]
    return str(cells.to_string(line_width=shutil.get_terminal_size((120, 0)).columns, sparsify=False))


def _analysis_command(analysis: Analysis) -> None:
    def command(
        inputs: Inputs,
        out: Out,
        method: MethodName = DEFAULT_METHOD,
        outlines: Outlines = False,
        workers: Workers = None,
        scheduler: Scheduler = None,
        **options: Any,
    ) -> None:
        from .recipe import Recipe

        recipe = functools.partial(Recipe, analysis.name, options | {"method": method})
        _run_batch(inputs, recipe, out, scheduler, workers=workers, outlines=outlines)

    flags = [
        _keyword(option.name, option.annotation.__origin__, option.default, typer.Option(help=option.help))
        for option in (*analysis.options, PIXEL_SIZE)
    ]
    app.command(analysis.name, help=analysis.description)(_with_flags(command, flags))


for _analysis in ANALYSES.values():
    _analysis_command(_analysis)


@contextmanager
def _mistakes_in_one_line() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from error


def _run_batch(
    inputs: list[Path], make_recipe: Callable[[], Any], out: Path, scheduler: str | None, **options: Any
) -> None:
    from .batch.running import Batch  # the decoders are slow to import
    from .core.cluster import connected_to
    from .smears.malaria.summary import in_words, pool_malaria

    try:
        with _mistakes_in_one_line(), connected_to(scheduler) as client:
            batch = Batch(inputs, make_recipe(), out, client=client, **options)
            with _progress_bar() as console:
                rows = batch.run(lambda row: console.out(_line(row), highlight=False))
    except KeyboardInterrupt:
        typer.echo("Stopped. Run the same command to go on.", err=True)
        raise typer.Exit(130) from None
    done = [row for row in rows if row["status"] == "ok"]
    typer.echo(batch.in_words())
    typer.echo(f"Results are in {typer.format_filename(batch.out)}; start with report.html or summary.csv.")
    if batch.recipe.task == MALARIA.name:
        typer.echo(f"Parasitaemia over {len(done)} field(s): {in_words(pool_malaria(done))}")
    raise typer.Exit(int(len(done) < len(rows)))


@contextmanager
def _progress_bar() -> Iterator[Console]:
    """It shows on a terminal only. Lines that are printed to the console go above it."""
    from rich.progress import BarColumn, Progress, TextColumn

    console, columns = Console(), (BarColumn(), TextColumn("{task.description}", markup=False))
    bar, stopped = (
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal),
        threading.Event(),
    )
    task = bar.add_task("Starting", total=1)

    def interrupt(*_: Any) -> None:
        stopped.set()
        raise KeyboardInterrupt

    def show(stage: str, fraction: float | None) -> None:
        if stopped.is_set():  # compiled code can swallow the interrupt, or turn it into another error
            raise KeyboardInterrupt
        bar.update(task, description=stage, completed=fraction)

    usual = signal.signal(signal.SIGINT, interrupt)
    try:
        with bar, reporting_to(show):
            yield console
    finally:
        signal.signal(signal.SIGINT, usual)


def _line(row: dict[str, Any]) -> str:
    """A file's name cannot steer the terminal."""
    line = f"{row['status']:7}{row['file']}  {row['reason'] or row['notes']}".rstrip()
    return "".join(letter if letter.isprintable() else "?" for letter in line)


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
