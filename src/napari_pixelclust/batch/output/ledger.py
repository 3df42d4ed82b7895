"""Put an image's results into the output folder, and move whatever else is in their way."""

import base64
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ...storage.atomic import remove
from .records import Record, checksum, input_paths, read_record, record_path, write_record


class Item(NamedTuple):
    """An image, and the name of its results below the output folder."""

    file: Path  # absolute, for workers
    name: Path


class Ledger(NamedTuple):
    """The output folder, and the dated folder inside it for what is in the way. That is made when first needed."""

    out: Path
    aside: Path

    def is_intact(self, record: Record) -> bool:
        """Tell whether all of a record's files are there, unedited."""
        return all(checksum(record.path(self.out, ending)) == own for ending, own in record.files.items())

    def set_aside(self, paths: Iterable[Path]) -> None:
        """Move those of these files, folders and links that exist, each to the same place below the dated folder."""
        for path in filter(os.path.lexists, paths):
            target = self.aside / path.relative_to(self.out)
            while os.path.lexists(target):
                target = target.with_name(f"_{target.name}")
            target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)

    def set_aside_record(self, record: Record) -> None:
        """Move an image's results with their record, so that the dated folder is a results folder of its own."""
        paths = [path for ending in record.files if os.path.lexists(path := record.path(self.out, ending))]
        if paths:
            write_record(record._replace(**input_paths(record.find_input(self.out), self.aside)), self.aside)
        self.set_aside(paths)
        record_path(self.out, record.name).unlink(missing_ok=True)

    def commit(self, record: Record, staged: Mapping[str, Path]) -> Record:
        """Give temporary files, by ending, their real names.

        Earlier results are replaced if they are of the same image, none was edited, and each has a successor. The
        record is written before the new files are renamed, so that after a kill they are still known as ours.
        """
        if earlier := read_record(self.out, record.name):
            present = {end: path for end in earlier.files if os.path.lexists(path := earlier.path(self.out, end))}
            replaceable = (end in staged and checksum(path) == earlier.files[end] for end, path in present.items())
            if earlier.identity == record.identity and all(replaceable):
                for path in present.values():
                    remove(path)
            else:
                self.set_aside_record(earlier)
        self.set_aside(record.path(self.out, ending) for ending in staged)
        record = record._replace(files={ending: checksum(path) or "" for ending, path in staged.items()})
        write_record(record, self.out)
        for ending, path in staged.items():
            path.rename(record.path(self.out, ending))
        return record

    def new_record(
        self, item: Item, identity: str, about: Mapping[str, Any], row: Mapping[str, Any], thumbnail: bytes
    ) -> Record:
        """Make a record without files. `about` has its task, options and fingerprint."""
        return Record(
            name=item.name.as_posix(),
            **input_paths(item.file, self.out),
            identity=identity,
            **about,
            files={},
            row=json.loads(json.dumps(row, default=lambda value: value.tolist())),  # as it will be read later
            thumbnail=base64.b64encode(thumbnail).decode(),
        )
