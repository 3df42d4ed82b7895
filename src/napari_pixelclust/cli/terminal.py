"""What the command shows: errors, progress, rows and tables."""

import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console

from ..core.errors import InputError
from ..core.progress import reporting_to


@contextmanager
def errors_in_one_line() -> Iterator[None]:
    """Turn an error of the user's or of a file into one line and exit code 2."""
    try:
        yield
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from error


@contextmanager
def progress_bar() -> Iterator[Console]:
    """Show a progress bar, on a terminal only. Lines that are printed to the console go above it."""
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


def line_of(row: dict[str, Any]) -> str:
    return printable(f"{row['status']:7}{row['file']}  {row['reason'] or row['notes']}".rstrip())


def printable(line: str) -> str:
    """Replace control characters, so that a file's name cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in line)


def format_scores(table: Any) -> str:
    """Format a comparison's table, with a star at each best score."""
    from ..segmentation.comparison.table import scored_columns

    cells = table.set_index(["method", "n_clusters"])[["clusters", "vxb_kind"]].copy()
    for name in scored_columns(table):
        marks = ["*" if name in best.split() else " " for best in table["best"]]
        cells[name] = [f"{value:.5g}{mark}" for value, mark in zip(table[name], marks, strict=True)]
    return str(cells.to_string(line_width=shutil.get_terminal_size((120, 0)).columns, sparsify=False))
