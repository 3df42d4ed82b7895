"""The catalogue of analyses. Widgets, manifest, command line and batches all derive from it."""

import importlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import require_known

if TYPE_CHECKING:
    from .analysis import Analysis

_FOLDERS = sorted(path.parent.name for path in Path(__file__).parent.glob("*/analysis.py"))
_declared: dict[str, "Analysis"] = {}


class _Analyses(Mapping[str, "Analysis"]):
    """Analyses by name. Each is imported when first looked up, since clustering needs none of their libraries."""

    def __getitem__(self, name: str) -> "Analysis":
        if name in _FOLDERS:
            importlib.import_module(f"{__package__}.{name}.analysis")
        return _declared[name]

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*_FOLDERS, *_declared]))

    def __len__(self) -> int:
        return len({*_FOLDERS, *_declared})


ANALYSES: Mapping[str, "Analysis"] = _Analyses()


def declare(analysis: "Analysis") -> "Analysis":
    """Add an analysis to the catalogue. One in a folder of this package must have that folder's name."""
    _declared[analysis.name] = analysis
    return analysis


def find_analysis(name: str) -> "Analysis":
    require_known(name, ANALYSES, "analysis")
    return ANALYSES[name]
