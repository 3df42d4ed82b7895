"""Bring what earlier releases stored up to the present formats."""

import re
from collections.abc import Mapping
from typing import Any

# Version 1 kept an analysis's whole summary, with notes that have no code. These begin the notes that follow from the
# table, which is summarised again when it is opened.
_NOTES_ON_COUNTS = ("No red cells", "No nuclei", "Too few", "Red cells are", "Nuclei are", "Pool more")
_FIGURES = ("white_cells", "cell_diameter_px", "usual_nucleus_diameter_px")
_ANNOTATIONS = {
    "infected": {"infected": True, "rejected": False},
    "uninfected": {"infected": False, "rejected": False},
    "epithelial": {"kind": "epithelial", "rejected": False},
    "inflammatory": {"kind": "inflammatory", "rejected": False},
    "rejected": {"rejected": True},
}


def analysis_from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Give a saved analysis's notes a code and a level, and turn each verdict into annotations."""
    return document | {"version": 2, "layers": [_layer_from_version_1(layer) for layer in document["layers"]]}


def findings_from_batch_row(row: Mapping[str, Any], recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Recover a field's findings from its row in a batch record of version 1."""
    return _findings({**row, "notes": re.split(r"(?<=[.]) ", row.get("notes", ""))}, recipe["options"])


def _findings(summary: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "figures": {name: None if (value := summary[name]) != value else value for name in _FIGURES if name in summary},
        "notes": _notes([note for note in summary["notes"] if note and not note.startswith(_NOTES_ON_COUNTS)]),
        "single_cell": settings.get("single_cell", False),
    }


def _layer_from_version_1(layer: dict[str, Any]) -> dict[str, Any]:
    if layer["kind"] == "clustering":
        return layer | {"notes": _notes(layer["notes"])}
    if layer["kind"] != "smear":
        return layer
    return {name: value for name, value in layer.items() if name != "summary"} | {
        "settings": {"single_cell": False} | layer["settings"],  # the default has since changed
        "findings": _findings(layer["summary"], layer["settings"]),
        "features": None,
        "verdicts": {label: _ANNOTATIONS[verdict] for label, verdict in layer["verdicts"].items()},
        "colour_by": None if layer["colour_by"] == "kind" else layer["colour_by"],
    }


def _notes(sentences: list[str]) -> list[dict[str, str]]:
    return [{"code": "unknown", "level": "warning", "text": text} for text in sentences]
