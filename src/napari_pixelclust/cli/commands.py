"""The subcommands and their arguments."""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from typer.core import TyperGroup

from ..algorithms.registry import DEFAULT_METHOD, find_method, registry
from ..smears.registry import ANALYSES
from .flags import channel_axis_of, flags_given, keyword, with_a_flag_for_each_option, with_flags
from .terminal import errors_in_one_line, format_scores, line_of, printable, progress_bar


class _Commands(TyperGroup):
    """Adds a command for each analysis when it is asked for, so that the others do not wait for its libraries."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(dict.fromkeys([*super().list_commands(ctx), *ANALYSES]))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return _analysis_command(cmd_name) if cmd_name in ANALYSES else super().get_command(ctx, cmd_name)


app = typer.Typer(
    cls=_Commands,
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


@app.command()
@with_a_flag_for_each_option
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
        from ..workspace.recipe import Recipe

        return Recipe(find_method(method).name, flags_given(options) | {"channel_axis": channel_axis_of(channel_axis)})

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
@with_a_flag_for_each_option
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
    from ..batch.comparing import FileComparison
    from ..segmentation.comparison.trials import cluster_counts, plan

    statuses = set()

    def show(row: dict[str, Any]) -> None:
        typer.echo(line_of(row))
        statuses.add(row["status"])

    with tempfile.TemporaryDirectory() as scratch:
        folder, names = out or Path(scratch), methods and ",".join(methods).replace(",", " ").split()
        with errors_in_one_line():
            entries = plan(names or None, cluster_counts(n_clusters), flags_given(options))
            comparison = FileComparison(inputs, truth or [], folder, entries, channel_axis_of(channel_axis))
            table = comparison.run(show)
    if out:
        moved = comparison.folder.set_aside_in_words()
        typer.echo(f"Results are in {typer.format_filename(out.resolve())}. {moved}".strip())
    if table is not None:
        typer.echo(format_scores(table))
    raise typer.Exit(int("failed" in statuses))


def _analysis_command(name: str) -> Any:
    analysis = ANALYSES[name]

    def command(
        inputs: Inputs,
        out: Out,
        outlines: Outlines = False,
        workers: Workers = None,
        scheduler: Scheduler = None,
        **options: Any,
    ) -> None:
        from ..workspace.recipe import Recipe

        recipe = functools.partial(Recipe, analysis.name, options)
        _run_batch(inputs, recipe, out, scheduler, workers=workers, outlines=outlines)

    flags = [
        keyword(option.name, option.kind | None, option.default, typer.Option(help=option.help))
        for option in analysis.options.values()
    ]
    alone = typer.Typer(add_completion=False)
    alone.command(name, help=analysis.description)(with_flags(command, flags))
    return typer.main.get_command(alone)


def _run_batch(
    inputs: list[Path], make_recipe: Callable[[], Any], out: Path, scheduler: str | None, **options: Any
) -> None:
    from ..batch.running import Batch  # the decoders are slow to import
    from ..runtime.cluster import connected_to

    try:
        with errors_in_one_line(), connected_to(scheduler) as client:
            batch = Batch(inputs, make_recipe(), out, client=client, **options)
            try:
                with progress_bar() as console:
                    rows = batch.run(lambda row: console.out(line_of(row), highlight=False))
            except BaseException:
                if moved := batch.folder.set_aside_in_words():
                    typer.echo(moved, err=True)
                raise
    except KeyboardInterrupt:
        typer.echo("Stopped. Run the same command to go on.", err=True)
        raise typer.Exit(130) from None
    done = [row for row in rows if row["status"] == "ok"]
    typer.echo(batch.in_words())
    typer.echo(f"Results are in {typer.format_filename(batch.out)}; start with report.html or summary.csv.")
    for name, (headline, review) in batch.cases.items():
        typer.echo(f"\n{printable(name)}: {printable(review)}\n{headline}")
    raise typer.Exit(int(len(done) < len(rows)))


@app.command()
def methods() -> None:
    """List the clustering methods and their options."""
    table = Table("Method", "What it does", "Options and defaults", box=None, leading=1)
    for name, method in registry().items():
        defaults = " ".join(f"{option.name}={option.default}" for option in method.options.values())
        table.add_row(name, method.description, defaults)
    Console(markup=False).print(table)
