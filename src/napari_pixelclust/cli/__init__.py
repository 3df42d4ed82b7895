"""The `pixelclust` command."""

import io
import sys

from ..core.memory import exit_quickly
from .commands import app

__all__ = ["app", "main"]


def main() -> None:
    exit_quickly()
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it has a code page that lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    app(windows_expand_args=False)  # a batch expands patterns itself, and leaves its own results out
