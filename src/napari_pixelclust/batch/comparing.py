"""Compare methods on files, into a folder."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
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
from .jobs import Outputs
from .output.folder import OutputFolder
from .output.ledger import Item
from .output.records import Record, identity_of

TABLE = "comparison.csv"
_ENDINGS = (".png", ".csv")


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
        self._items = {file: Item(file.absolute(), Path(f"{name}.comparison")) for file, name in files.items()}
        written = (Path(f"{out / item.name}{ending}") for item in self._items.values() for ending in _ENDINGS)
        refuse_to_overwrite([*files, *truths], [out / TABLE, out / SUMMARY, *written])
        self._truths = dict(zip(files, truths, strict=False))
        self._entries, self._channel_axis = entries, channel_axis
        self._scores: list[Sequence[Mapping[str, Any]]] = []
        self.folder = OutputFolder(out.absolute(), list(self._items.values()))

    def run(self, on_row: Callable[[dict[str, Any]], None]) -> pd.DataFrame | None:
        """Return the mean over the files that did not fail, if there are any. `on_row` gets each summary row."""
        rows, records = [], []
        with self.folder.held([SUMMARY, TABLE]):
            for file, item in self._items.items():
                rows.append({"file": str(file), "status": "ok", "reason": "", "notes": ""})
                try:
                    records.append(self._process(file, item))
                except Exception as error:
                    rows[-1] |= {"status": "failed", "reason": reason_for(error, file, self.folder.out)}
                on_row(rows[-1])
            self.folder.write(SUMMARY, partial(write_csv, rows), records)
            if not records:
                return None
            self.folder.write(TABLE, partial(write_csv, table := score_table(self._scores)))
            return table

    def _process(self, file: Path, item: Item) -> Record:
        image, truth = read_image(file), read_image(self._truths[file]) if self._truths else None
        trials = run_trials(image, self._entries, truth, self._channel_axis)
        rows, outputs, ledger = (
            [trial.row for trial in trials],
            Outputs(self.folder.out / item.name),
            self.folder.ledger,
        )
        write_sheet([(trial.title, trial.thumbnail) for trial in trials], outputs.path(".png"))
        write_csv(score_table([rows]), outputs.path(".csv"))
        about = {"task": "compare", "options": {}, "fingerprint": ""}
        record = ledger.commit(ledger.new_record(item, identity_of(item.file), about, {}, b""), outputs.staged)
        self._scores.append(rows)
        return record
