"""Compare methods on files, into a folder."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import InputError
from ..io.images import read_image
from ..io.outputs import write_sheet
from ..io.tables import write_csv
from ..pixels.inputs import ChannelAxis
from ..segmentation.comparison.table import score_table
from ..segmentation.comparison.trials import Entry, run_trials
from .failures import reason_for
from .files import SUMMARY, Inputs, find_images, refuse_to_overwrite

TABLE = "comparison.csv"
_ENDINGS = (".comparison.png", ".comparison.csv")


class FileComparison:
    """Writes each file's sheet and table, and keeps the scores for their mean."""

    def __init__(
        self,
        inputs: Inputs,
        truths: Sequence[Path],
        out: Path,
        entries: Sequence[Entry],
        channel_axis: ChannelAxis,
    ) -> None:
        files = find_images(inputs, out).names
        if truths and len(truths) != len(files):
            raise InputError(f"There are {len(files)} input(s) but {len(truths)} --truth. Give one for each, in order.")
        self._outputs = {file: [Path(f"{out / name}{ending}") for ending in _ENDINGS] for file, name in files.items()}
        written = (path for paths in self._outputs.values() for path in paths)
        refuse_to_overwrite([*files, *truths], [out / TABLE, out / SUMMARY, *written])
        self._truths = dict(zip(files, truths, strict=False))
        self._out, self._entries, self._channel_axis = out, entries, channel_axis
        self._rows: list[Sequence[Mapping[str, Any]]] = []

    def run(self) -> Iterator[dict[str, Any]]:
        """Yield each file's row of the summary. A file that fails does not stop the others."""
        self._out.mkdir(parents=True, exist_ok=True)
        rows = []
        for file, paths in self._outputs.items():
            rows.append({"file": str(file), "status": "ok", "reason": "", "notes": ""})
            try:
                self._process(file, *paths)
            except Exception as error:
                rows[-1] |= {"status": "failed", "reason": reason_for(error, file, self._out)}
            yield rows[-1]
        write_csv(rows, self._out / SUMMARY)

    def finish(self) -> pd.DataFrame | None:
        """Write and return the mean over the files that did not fail, if there are any."""
        if not self._rows:
            return None
        write_csv(table := score_table(self._rows), self._out / TABLE)
        return table

    def _process(self, file: Path, sheet: Path, table: Path) -> None:
        image, truth = read_image(file), read_image(self._truths[file]) if self._truths else None
        sheet.parent.mkdir(parents=True, exist_ok=True)
        trials = run_trials(image, self._entries, truth, self._channel_axis)
        rows = [trial.row for trial in trials]
        write_sheet([(trial.title, trial.thumbnail) for trial in trials], sheet)
        write_csv(score_table([rows]), table)
        self._rows.append(rows)
