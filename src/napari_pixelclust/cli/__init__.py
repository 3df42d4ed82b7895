"""The `pixelclust` command."""

from ..core.memory import exit_quickly
from .commands import app

__all__ = ["app", "main"]


def main() -> None:
    exit_quickly()
    app()
