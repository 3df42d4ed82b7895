"""One image of a batch: kept from an earlier run, done now, or failed with a reason."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..io.images import read_image
from ..pixels.inputs import is_slide
from .failures import reason_for
from .jobs import Job, Outputs, process
from .records import Ledger, Record, digest, identity_of


class Item(NamedTuple):
    """An image, and the name of its results below the output folder."""

    file: Path  # absolute, for workers
    name: Path


class Outcome(NamedTuple):
    """Without a record or a reason, the image is a slide that waits for its turn."""

    record: Record | None = None
    reason: str = ""
    was_kept: bool = False


def fingerprint_of(job: Job) -> str:
    return digest(
        [replace(job.recipe, options=job.recipe.settings()).content(), job.metrics, job.objects, job.outlines]
    )


def is_waiting(outcome: Outcome | None) -> bool:
    return outcome is not None and not outcome.record and not outcome.reason


def attempt(job: Job, of_job: str, out: Path, with_slides: bool, item: Item) -> Outcome:
    try:
        ledger, fingerprint = Ledger(out, item.name), digest([of_job, identity_of(item.file)])
    except OSError as error:
        return Outcome(reason=f"Cannot read {item.file}: {error.strerror}.")
    if record := ledger.finished(fingerprint):
        return Outcome(record, was_kept=True)
    try:
        if is_slide(image := read_image(item.file)) and not with_slides:
            return Outcome()
        ledger.forget()
        row = process(job, image, outputs := Outputs(out / item.name))
        return Outcome(ledger.remember(fingerprint, outputs.endings, row, outputs.thumbnail))
    except Exception as error:
        return Outcome(reason=reason_for(error, item.file, out))
