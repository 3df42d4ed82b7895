"""One image of a batch: kept from an earlier run, done now, or failed with a reason."""

from dataclasses import replace
from typing import Any, NamedTuple

from ..io.images import read_image
from ..pixels.inputs import is_slide
from .failures import reason_for
from .jobs import Job, Outputs, process
from .output.ledger import Item, Ledger
from .output.records import Record, digest, identity_of, read_record
from .provenance import PACKAGE_DIGEST


class Outcome(NamedTuple):
    """Without a record or a reason, the image is a slide that waits for its turn."""

    record: Record | None = None
    reason: str = ""
    was_kept: bool = False


def about_job(job: Job) -> dict[str, Any]:
    """Return the fields that the records of a job share."""
    recipe = replace(job.recipe, options=job.recipe.settings()).content()
    fingerprint = digest([PACKAGE_DIGEST, recipe, job.metrics, job.objects, job.outlines])
    return {"task": recipe["task"], "options": recipe["options"], "fingerprint": fingerprint}


def is_waiting(outcome: Outcome | None) -> bool:
    return outcome is not None and not outcome.record and not outcome.reason


def attempt(job: Job, about: dict[str, Any], ledger: Ledger, with_slides: bool, item: Item) -> Outcome:
    """Keep an image's earlier results if they are current, or else process it. A slide waits unless `with_slides`."""
    try:
        identity = identity_of(item.file)
    except OSError as error:
        return Outcome(reason=f"Cannot read {item.file}: {error.strerror}.")
    try:
        earlier = read_record(ledger.out, item.name.as_posix())
        wanted = identity, about["fingerprint"]
        if earlier and (earlier.identity, earlier.fingerprint) == wanted and ledger.is_intact(earlier):
            return Outcome(earlier, was_kept=True)
        if is_slide(image := read_image(item.file)) and not with_slides:
            return Outcome()
        row = process(job, image, outputs := Outputs(ledger.out / item.name))
        record = ledger.new_record(item, identity, about, row, outputs.thumbnail)
        return Outcome(ledger.commit(record, outputs.staged))
    except Exception as error:
        return Outcome(reason=reason_for(error, item.file, ledger.out))
