"""Run a recipe on many images, into a folder."""

import errno
import logging
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import filelock

from ..core.atomic import remove_unfinished
from ..core.cluster import using_client
from ..core.errors import InputError
from ..core.progress import reporting_to
from ..core.stored import read_stored, write_stored
from ..io.images import read_image
from ..io.tables import write_csv
from ..pixels.inputs import is_slide
from ..recipe import Recipe, load_recipe
from ..smears.analyses import ANALYSES
from .files import SUMMARY, Inputs, find_images, refuse_to_overwrite
from .jobs import PICTURE_ENDINGS, Job, Outputs, process
from .progress import Progress, StopError
from .records import STATE, Ledger, Record, digest, identity_of
from .report import REPORT, write_report
from .sharing import Share, SharedFit
from .workers import spread

if TYPE_CHECKING:
    import pandas as pd

RECIPE = "recipe.json"
MOST_WORKERS = 256
_LIBRARIES = (
    "napari-pixelclust",
    "numpy",
    "numba",
    "scipy",
    "opencv-python-headless",
    "tifffile",
    "imagecodecs",
    "pillow",
)


def run_batch(
    inputs: Inputs,
    recipe: Recipe | str | PathLike[str],
    out_dir: str | PathLike[str],
    workers: int | None = None,
    client: Any = None,
    *,
    shared: bool = False,
    metrics: bool = True,
    objects: bool = False,
    outlines: bool = False,
) -> "pd.DataFrame":
    """Run a recipe on every image, and write the results. What an earlier run finished is kept. See docs/batch.md.

    Parameters
    ----------
    inputs : path or list of paths
        Files, folders (with their subfolders) or patterns.
    recipe : Recipe or path
        A method or an analysis, with its options.
    out_dir : path
        The folder for the results.
    workers : int, optional
        The number of processes. By default one a core, if there is enough to do.
    client : distributed.Client, optional
        A cluster to do the work. Its workers must see the inputs and `out_dir` at the same paths.
    shared : bool
        Fit one model to all the images, so that a label means the same in each.
    metrics : bool
        Add a clustering's metrics to the summary.
    objects : bool
        Write a row for each connected region of a clustering. An analysis always writes its tables.
    outlines : bool
        Write the objects' outlines as GeoJSON.

    Returns
    -------
    DataFrame
        The summary: a row an input, whose `status` is "ok" or "failed".
    """
    import pandas as pd  # slow to import, and the command does without

    batch = Batch(inputs, recipe, out_dir, workers, client, shared, metrics, objects, outlines)
    return pd.DataFrame(batch.run())


class _Item(NamedTuple):
    file: Path  # absolute, for workers
    name: Path


class _Outcome(NamedTuple):
    """Without a record or a reason, the image is a slide that waits for its turn."""

    record: Record | None = None
    reason: str = ""
    was_kept: bool = False


class Batch:
    """A checked batch, with the arguments of `run_batch`. Nothing is written before `run`."""

    def __init__(
        self,
        inputs: Inputs,
        recipe: Recipe | str | PathLike[str],
        out_dir: str | PathLike[str],
        workers: int | None = None,
        client: Any = None,
        shared: bool = False,
        metrics: bool = True,
        objects: bool = False,
        outlines: bool = False,
    ) -> None:
        if not isinstance(recipe, Recipe | str | PathLike):
            raise InputError(f"recipe must be a Recipe or the path of one, not {type(recipe).__name__}.")
        if workers is not None and (type(workers) is not int or not 1 <= workers <= MOST_WORKERS):
            raise InputError(f"workers must be a whole number from 1 to {MOST_WORKERS}, not {workers!r}.")
        if client is not None and not hasattr(client, "nthreads"):
            raise InputError(f"client must be a dask.distributed Client, not {type(client).__name__}.")
        self.out = Path(out_dir).expanduser().absolute()
        if self.out.exists() and not self.out.is_dir():
            raise InputError(f"The output folder {self.out} is a file.")
        saved = self.out / RECIPE
        self._runs_saved = not isinstance(recipe, Recipe) and Path(recipe).expanduser().resolve() == saved.resolve()
        if saved.exists() and not self._runs_saved and not _is_of_a_batch(saved):
            raise InputError(f"{saved} is not from a batch, and would be overwritten. Choose another output folder.")
        self.recipe = recipe if isinstance(recipe, Recipe) else load_recipe(Path(recipe).expanduser())
        if shared and self.recipe.task in ANALYSES:
            raise InputError(f"The {self.recipe.task} analysis has no model to share. Leave shared out.")
        found = find_images(inputs, self.out)
        self._passed_over = found.others
        self._given = {_Item(file.absolute(), name): file for file, name in found.names.items()}
        pictures = (Path(f"{self.out / item.name}{ending}") for item in self._given for ending in PICTURE_ENDINGS)
        own = (self.out / name for name in (SUMMARY, REPORT, RECIPE))
        refuse_to_overwrite(found.names, [*own, *(path for path in pictures if path.exists())])
        self._workers, self._client, self._shared = workers, client, shared and not self.recipe.model
        self._job = Job(self.recipe, metrics, objects, outlines)
        self._outcomes: dict[_Item, _Outcome] = {}

    def __len__(self) -> int:
        return len(self._given)

    def run(self, on_row: Callable[[dict[str, Any]], None] = lambda _: None) -> list[dict[str, Any]]:
        """The rows of the summary. If the run is stopped, the summary has those that are finished."""
        with self._own_folder(), using_client(self._client):
            for name in (SUMMARY, REPORT):  # they must never describe another run's files
                (self.out / name).unlink(missing_ok=True)
            try:
                recipe = replace(self.recipe, model=self._shared_model()) if self._shared else self.recipe
                job = replace(self._job, recipe=recipe)
                self._save(recipe)
                work = partial(_attempt, job, _fingerprint(job), self.out)
                for item, outcome in self._each(work, _waits, "Images"):
                    self._outcomes[item] = outcome or _Outcome(
                        reason="It ended its worker, perhaps for lack of memory."
                    )
                    on_row(self._row(item))
            except BaseException as error:
                with suppress(OSError):
                    self._summarise()
                raise error.__cause__ or error if isinstance(error, StopError) else error from None
            rows = self._summarise()
            done = [(item.name, self._outcomes[item].record) for item in self._given]
            pictures = [(name, record.thumbnail if record else "") for name, record in done]
            write_report(self.out / REPORT, recipe, rows, pictures, _versions(), self._passed_over)
            return rows

    def in_words(self) -> str:
        """How the run went."""
        done = sum(bool(outcome.record) for outcome in self._outcomes.values())
        counts = {
            "kept from an earlier run": sum(outcome.was_kept for outcome in self._outcomes.values()),
            "failed": len(self._outcomes) - done,
            "file(s) of other kinds not read": len(self._passed_over),
        }
        return "; ".join([f"{done:,} image(s) done", *(f"{n:,} {what}" for what, n in counts.items() if n)]) + "."

    def _each(self, work: Callable[..., Any], waits: Callable[[Any], bool], stage: str) -> Iterator[tuple[_Item, Any]]:
        """Small images go to the workers whole. Slides follow one by one, and their tiles are shared out."""
        items, slides, progress = list(self._given), [], Progress(stage, len(self))
        progress.tell()
        with closing(spread(partial(work, False), items, self._workers, progress.tell)) as answers:
            while True:
                with reporting_to(progress.within_image):
                    item, answer = next(answers, (None, None))
                if item is None:
                    break
                if waits(answer):
                    slides.append(item)
                else:
                    yield item, answer
                    progress.advance()
        for item in sorted(slides, key=items.index):
            with reporting_to(progress.within_slide):
                answer = work(True, item)
            yield item, answer
            progress.advance()

    def _shared_model(self) -> Any:
        """It is kept with the fingerprint of all inputs, so that resuming does not fit it again."""
        identities = []
        for item in self._given:
            with suppress(OSError):
                identities.append(identity_of(item.file))
        key = digest([self.recipe.content(), _versions(), identities])
        if (path := self.out / STATE / f"shared-{key[:32]}.json").exists():
            with suppress(InputError):
                return load_recipe(path).model
        fit = SharedFit(self.recipe, [item.file for item in self._given])
        answers = self._each(partial(_share, fit), lambda answer: answer is True, "Summarising images")
        model = fit.model(_in_order(answers, list(self._given)))
        replace(self.recipe, model=model).save(path)
        return load_recipe(path).model

    def _save(self, recipe: Recipe) -> None:
        """With every option spelt out, the seed among them."""
        if not self._runs_saved:
            write_stored(
                replace(recipe, options=recipe.settings()).content() | {"versions": _versions()}, self.out / RECIPE
            )

    def _row(self, item: _Item) -> dict[str, Any]:
        record, reason, _ = self._outcomes[item]
        row = {"file": str(self._given[item]), "status": "ok" if record else "failed", "reason": reason}
        return row | (record.row if record else {})

    def _summarise(self) -> list[dict[str, Any]]:
        if rows := [self._row(item) for item in self._given if item in self._outcomes]:
            write_csv(rows, self.out / SUMMARY)
        return rows

    @contextmanager
    def _own_folder(self) -> Iterator[None]:
        def tidy() -> None:
            for folder in {self.out, self.out / STATE, *((self.out / item.name).parent for item in self._given)}:
                remove_unfinished(folder)

        try:
            (self.out / STATE).mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.out / STATE / "lock").acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"Another batch is writing to {self.out}. Wait, or choose another folder.") from None
        except OSError as error:
            raise InputError(f"Cannot write to the output folder {self.out}: {error.strerror}.") from error
        with lock:
            tidy()
            try:
                yield
            finally:
                tidy()


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(ImportError):  # conda names some otherwise
            found[name] = version(name)
    return found


def _is_of_a_batch(recipe: Path) -> bool:
    with suppress(OSError, ValueError, TypeError):
        return "versions" in read_stored(recipe)
    return False


def _fingerprint(job: Job) -> str:
    return digest(
        [replace(job.recipe, options=job.recipe.settings()).content(), job.metrics, job.objects, job.outlines]
    )


def _waits(outcome: _Outcome | None) -> bool:
    return outcome is not None and not outcome.record and not outcome.reason


def _attempt(job: Job, of_job: str, out: Path, with_slides: bool, item: _Item) -> _Outcome:
    """A bad file fails alone. A full disk stops the batch, because the next file would fail too."""
    try:
        ledger, fingerprint = Ledger(out, item.name), digest([of_job, identity_of(item.file)])
    except OSError as error:
        return _Outcome(reason=f"Cannot read {item.file}: {error.strerror}.")
    if record := ledger.finished(fingerprint):
        return _Outcome(record, was_kept=True)
    try:
        if is_slide(image := read_image(item.file)) and not with_slides:
            return _Outcome()
        ledger.forget()
        row = process(job, image, outputs := Outputs(out / item.name))
        return _Outcome(ledger.remember(fingerprint, outputs.endings, row, outputs.thumbnail))
    except (InputError, OSError, MemoryError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(
                errno.ENOSPC, f"The disk of {out} is full. Free some space, and run the same again."
            ) from error
        return _Outcome(reason=str(error) or "Not enough memory.")
    except Exception as error:
        logging.getLogger(__name__).debug("%s failed", item.file, exc_info=True)
        return _Outcome(reason=f"Unexpected {type(error).__name__}: {error}")


def _share(fit: SharedFit, with_slides: bool, item: _Item) -> Share | bool | None:
    """True for a slide that waits for its turn."""
    try:
        image = read_image(item.file)
    except InputError:
        return None
    return True if is_slide(image) and not with_slides else fit.share_of(item.file, image)


def _in_order(answers: Iterator[tuple[_Item, Any]], items: Sequence[_Item]) -> Iterator[Any]:
    """So that the model does not depend on which worker finished first."""
    early: dict[_Item, Any] = {}
    for item in items:
        while item not in early:
            early.update([next(answers)])
        yield early.pop(item)
    yield from answers
