"""An output folder: list what it holds, and hold it for one run without losing any of that."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import filelock

from ...core.errors import InputError
from ...core.progress import report
from ...io.companions import files_in
from ...storage.atomic import remove, remove_unfinished, temporary_beside
from ..files import SET_ASIDE, in_reading_order
from .ledger import Item, Ledger
from .records import (
    STATE,
    Record,
    RunRecord,
    checksum,
    input_paths,
    read_run,
    record_from,
    stored_records,
    write_record,
    write_run,
)
from .records_1 import upgrade


def list_records(out_dir: str | PathLike[str]) -> list[Record]:
    """List the finished images of an output folder, from every batch that wrote to it, in reading order."""
    current, upgraded, _ = _read(Path(out_dir).absolute(), {})
    return sorted([*current, *upgraded], key=lambda record: in_reading_order(Path(record.name)))


def _read(out: Path, inputs: Mapping[str, Path]) -> tuple[list[Record], list[Record], RunRecord]:
    """Return the records of this version, those converted from version 1, and that of the last run."""
    stored, run = stored_records(out), read_run(out)
    current = [record for content in stored.values() if (record := record_from(content))]
    if old := {path: content for path, content in stored.items() if content.get("version") == 1}:
        upgraded, old_run = upgrade(out, old, inputs)
        return current, upgraded, run if run.files else old_run
    return current, [], run


class OutputFolder:
    """The folder of a run on these images. It replaces only what it made itself from the same images, unedited."""

    def __init__(self, out: Path, items: Sequence[Item]) -> None:
        self.out, self._items = out, {item.name.as_posix(): item for item in items}
        self.ledger, self._run = Ledger(out, out / SET_ASIDE), RunRecord({}, {})

    @contextmanager
    def held(self, run_files: Iterable[str]) -> Iterator[None]:
        """Keep other runs out, and clear the way. `run_files` names the files that will describe the whole run."""
        try:
            (self.out / STATE).mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.out / STATE / "lock").acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"Another batch is writing to {self.out}. Wait, or choose another folder.") from None
        except OSError as error:
            raise InputError(f"Cannot write to the output folder {self.out}: {error.strerror}.") from error
        folders = {self.out / folder for folder in {up for item in self._items.values() for up in item.name.parents}}

        def tidy() -> None:
            for folder in (self.out / STATE, *folders):
                remove_unfinished(folder)

        with lock:
            self.ledger = Ledger(self.out, _dated_folder(self.out))
            self.ledger.set_aside(folder for folder in sorted(folders) if not os.path.isdir(folder))
            tidy()
            try:
                self._clear_the_way(list(run_files))
                yield
            finally:
                tidy()

    def write(self, name: str, writer: Callable[[Path], None], records: Iterable[Record] = ()) -> None:
        """Write one of the run's files, which tells of these images."""
        path = self.out / name
        writer(temporary := temporary_beside(path))
        self.ledger.set_aside([path])  # a person may have saved one meanwhile
        self._run.files[name] = checksum(temporary) or ""
        self._run.images.update({record.name: record.identity for record in records})
        write_run(self._run, self.out)
        temporary.rename(path)

    def set_aside_in_words(self) -> str:
        """Say what was moved out of the way, if anything."""
        if not self.ledger.aside.exists():
            return ""
        count = sum(STATE not in path.parts[-2:] for path in files_in(self.ledger.aside))
        return f"{count:,} file(s) were in the way, and were moved to {self.ledger.aside}."

    def _clear_the_way(self, run_files: list[str]) -> None:
        """Set aside the results of other images under our names, and take away the last run's own files."""
        current, upgraded, run = _read(self.out, {name: item.file for name, item in self._items.items()})
        if upgraded:
            write_run(run, self.out)
        for record in upgraded:
            write_record(record, self.out)

        records, same, displaced = [*current, *upgraded], {}, []
        folders = {item.file.parent for item in self._items.values()}
        for number, record in enumerate(records):
            report("Checking earlier results", number / len(records))
            if (item := self._items.get(record.name)) and os.path.exists(item.file):
                if record.is_of(item.file):
                    same[record.name] = record.identity
                    folders.add(Path(record.input).parent)
                    # Now, and not image by image, so that a folder which was moved is never two cases.
                    if (moved := record._replace(**input_paths(item.file, self.out))) != record:
                        write_record(moved, self.out)
                else:
                    displaced.append(record)
        gone = [record for record in records if self._has_left(record, folders)]
        for record in [*displaced, *self._rest_of(displaced, records), *gone]:
            self.ledger.set_aside_record(record)

        # They go now, because they must never describe another run's files.
        tells_of_others = not run.images.items() <= same.items()
        for name in run_files:
            if not tells_of_others and name in run.files and checksum(self.out / name) == run.files[name]:
                remove(self.out / name)
        self.ledger.set_aside(self.out / name for name in run_files)
        self._run = RunRecord({name: own for name, own in run.files.items() if name not in run_files}, {})

    def _has_left(self, record: Record, folders: set[Path]) -> bool:
        """Tell whether a field's image was taken out of one of these folders, which may now hold another patient's."""
        is_field = ".cells.tif" in record.files and record.name not in self._items
        return is_field and Path(record.input).parent in folders and not os.path.exists(record.find_input(self.out))

    def _rest_of(self, displaced: list[Record], records: list[Record]) -> list[Record]:
        """Return the results that came from the same folder as displaced ones, and would be mixed with the new.

        Where an image was only taken again, the others of its folder stay, as long as they are still there.
        """
        roots = {_root(record.input, record.name) for record in displaced}
        ours = {_root(item.file.as_posix(), name) for name, item in self._items.items()}
        rest = [one for one in records if one.name not in self._items and _root(one.input, one.name) in roots]
        return [one for one in rest if _root(one.input, one.name) not in ours or not one.is_of(Path(one.input))]


def _root(file: str, name: str) -> str:
    """Return the folder that an image's name counts from."""
    return os.path.normpath(Path(file, *[".."] * len(Path(name).parts)))


def _dated_folder(out: Path) -> Path:
    path = first = out / f"{SET_ASIDE}{time.strftime('%Y-%m-%d_%H-%M-%S')}"
    number = 1
    while os.path.lexists(path):
        path = Path(f"{first}_{(number := number + 1)}")
    return path
