"""Read batch record 1, which has neither an image's name and path nor checksums, as the current version."""

import csv
import io
import itertools
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...io.companions import files_in
from ...io.tables import table_text
from ..files import RECIPE, REPORT, SUMMARY
from .records import DAMAGE, Record, RunRecord, checksum, digest, identity_of, input_paths, record_path

_OVERLAY = ".overlay.png"  # every image has one
_REPORT_SECONDS = 5  # it was written at most this long after the summary


def upgrade(
    out: Path, stored: Mapping[Path, Mapping[str, Any]], inputs: Mapping[str, Path]
) -> tuple[list[Record], RunRecord]:
    """Convert stored records of version 1, given by path. `inputs` has, by name, where their images may be.

    A fingerprint was a digest of the recipe, three switches and the image's identity, so a candidate image can be
    tested against it. A result counts as unedited if it has its size and is no newer than the run.
    """
    recipe, rows, records = _recipe(out), _summary_rows(out), []
    jobs = [digest([recipe, *switches]) for switches in itertools.product((True, False), repeat=3)]
    listed: dict[str, list[str]] = {}
    for row in rows:
        listed.setdefault(_file_name(row), []).append(row["file"])
    for overlay in out.rglob(f"*{_OVERLAY}"):
        name = overlay.relative_to(out).as_posix().removesuffix(_OVERLAY)
        with suppress(*DAMAGE):
            content = stored[path := record_path(out, name)]
            # The summary has each image as it was typed, in a working folder that is not known.
            typed = sorted(listed.get(Path(name).name, []), key=lambda file: not Path(file).as_posix().endswith(name))
            places = [inputs[name]] if name in inputs else []
            places += [folder / file for file in typed for folder in (Path.cwd(), out, *out.parents)]
            file, identity = _matching(places, jobs, content["fingerprint"]) or (out.parent / (*typed, name)[0], "")
            finished = max(_changed(path), _changed(out / REPORT))
            files = {end: _checksum_if(out / f"{name}{end}", size, finished) for end, size in content["sizes"].items()}
            about = {"task": recipe.get("task", ""), "options": recipe.get("options", {})}
            kept = {key: content[key] for key in ("fingerprint", "row", "thumbnail")}
            records.append(Record(name, **input_paths(file, out), identity=identity, files=files, **about, **kept))

    own = [RECIPE] if any(record.identity for record in records) else []  # it is part of their fingerprints
    if _is_summary_of(out, rows, records):
        is_whole = (out / REPORT).read_bytes().endswith(b"</html>")
        own += [SUMMARY, *[REPORT] * (is_whole and _changed(out / REPORT) - _changed(out / SUMMARY) < _REPORT_SECONDS)]
    files = {name: checksum(out / name) or "" for name in own}
    return records, RunRecord(files, {record.name: record.identity for record in records})


def _recipe(out: Path) -> dict[str, Any]:
    with suppress(*DAMAGE):
        return {key: value for key, value in json.loads((out / RECIPE).read_bytes()).items() if key != "versions"}
    return {}


def _summary_text(out: Path) -> str:
    return (out / SUMMARY).read_bytes().decode("utf-8-sig")


def _summary_rows(out: Path) -> list[dict[str, str]]:
    with suppress(*DAMAGE, csv.Error):
        return [row for row in csv.DictReader(io.StringIO(_summary_text(out), newline="")) if row["file"]]
    return []


def _file_name(row: Mapping[str, str]) -> str:
    return row["file"].replace("\\", "/").rpartition("/")[2]


def _matching(places: list[Path], jobs: list[str], fingerprint: str) -> tuple[Path, str] | None:
    for place in places:
        with suppress(OSError):
            identity = identity_of(place)
            if any(digest([job, identity.rpartition("-")[2]]) == fingerprint for job in jobs):
                return place, identity
    return None


def _parts(path: Path) -> list[os.stat_result]:
    return [file.stat() for file in files_in(path) or [path] if file.exists()]


def _changed(path: Path) -> float:
    return max((state.st_mtime for state in _parts(path)), default=0)


def _checksum_if(path: Path, size: int, finished: float) -> str:
    """Return a result's checksum if it is as it was written, and otherwise one that nothing has."""
    is_unedited = sum(state.st_size for state in _parts(path)) == size and _changed(path) <= finished
    return (is_unedited and checksum(path)) or ""


def _is_summary_of(out: Path, rows: list[dict[str, str]], records: list[Record]) -> bool:
    """Tell whether the summary is older than the report, and is what these records give."""
    unused: dict[str, list[Record]] = {}
    for record in records:
        unused.setdefault(Path(record.name).name, []).append(record)
    rebuilt = []
    with suppress(*DAMAGE):
        for row in rows:
            rebuilt.append({key: row[key] for key in ("file", "status", "reason")})
            if row["status"] == "ok":
                alike = unused[_file_name(row)]
                record = max(alike, key=lambda one: sum(str(value) == row.get(key) for key, value in one.row.items()))
                alike.remove(record)
                rebuilt[-1] |= record.row
        is_same = not any(unused.values()) and table_text(rebuilt) == _summary_text(out)
        return is_same and _changed(out / SUMMARY) <= _changed(out / REPORT)
    return False
