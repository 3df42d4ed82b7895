"""The `pixelclust` command."""

from .commands import app

__all__ = ["app"]
