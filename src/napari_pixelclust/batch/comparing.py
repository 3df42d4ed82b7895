"""Compare methods on files, into a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..comparison.table import score_table
from ..comparison.trials import Entry, run_trials
from ..core.errors import InputError
from ..core.image_file import ImageFile
from ..io.images import read_image
from ..io.outputs import write_sheet
from ..io.tables import write_csv
from ..pixels.inputs import ChannelAxis
from .files import output_paths, refuse_to_overwrite
from .jobs import FileJob

TABLE = "comparison.csv"
_ENDINGS = (".comparison.png", ".comparison.csv")


class FileComparison:
    """A job that writes each file's sheet and table, and keeps the scores for their mean."""

    def __init__(
        self,
        files: Sequence[Path],
        truths: Sequence[Path],
        out: Path,
        entries: Sequence[Entry],
        channel_axis: ChannelAxis,
    ) -> None:
        if truths and len(truths) != len(files):
            raise InputError(f"There are {len(files)} input(s) but {len(truths)} --truth. Give one for each, in order.")
        outputs = output_paths(files, out, _ENDINGS)
        refuse_to_overwrite([*files, *truths], [out / TABLE, *(path for paths in outputs.values() for path in paths)])
        self._truths = {outputs[file][0]: truth for file, truth in zip(files, truths, strict=False)}
        self._out, self._entries, self._channel_axis = out, entries, channel_axis
        self._rows: list[Sequence[Mapping[str, Any]]] = []
        self.job = FileJob(_ENDINGS, self._process)

    def finish(self) -> pd.DataFrame | None:
        """Write and return the mean over the files that did not fail, if there are any."""
        if not self._rows:
            return None
        write_csv(table := score_table(self._rows), self._out / TABLE)
        return table

    def _process(self, image: ImageFile, sheet: Path, table: Path) -> dict[str, Any]:
        truth = read_image(self._truths[sheet]) if self._truths else None
        trials = run_trials(image, self._entries, truth, self._channel_axis)
        rows = [trial.row for trial in trials]
        write_sheet([(trial.title, trial.thumbnail) for trial in trials], sheet)
        write_csv(score_table([rows]), table)
        self._rows.append(rows)
        return {"notes": ""}
