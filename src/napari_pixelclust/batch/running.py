"""Run a recipe on many images, into a folder."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError
from ..core.progress import reporting_to
from ..io.images import read_image
from ..io.tables import write_csv
from ..pixels.inputs import is_slide
from ..runtime.cluster import using_client
from ..storage.stored import write_stored
from ..workspace.provenance import library_versions
from ..workspace.recipe import Recipe, load_recipe
from .attempts import Outcome, about_job, attempt, is_waiting
from .files import RECIPE, REPORT, SUMMARY, Inputs, find_images, refuse_to_overwrite
from .jobs import Job
from .output.folder import OutputFolder
from .output.ledger import Item
from .output.records import STATE, digest, identity_of
from .progress import Progress, StopError
from .provenance import PACKAGE_DIGEST
from .report import write_report
from .sharing import ImageSummary, SharedFit
from .workers import map_unordered

if TYPE_CHECKING:
    import pandas as pd

MAX_WORKERS = 256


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
        if workers is not None and (type(workers) is not int or not 1 <= workers <= MAX_WORKERS):
            raise InputError(f"workers must be a whole number from 1 to {MAX_WORKERS}, not {workers!r}.")
        if client is not None and not hasattr(client, "nthreads"):
            raise InputError(f"client must be a dask.distributed Client, not {type(client).__name__}.")
        self.out = Path(out_dir).expanduser().absolute()
        if self.out.exists() and not self.out.is_dir():
            raise InputError(f"The output folder {self.out} is a file.")
        saved = os.path.realpath(self.out / RECIPE)
        self._runs_saved = not isinstance(recipe, Recipe) and os.path.realpath(Path(recipe).expanduser()) == saved
        self.recipe = recipe if isinstance(recipe, Recipe) else load_recipe(Path(recipe).expanduser())
        if shared and self.recipe.analysis:
            raise InputError(f"The {self.recipe.task} analysis has no model to share. Leave shared out.")
        found = find_images(inputs, self.out)
        self._passed_over = found.others
        self._given = {Item(file.absolute(), name): file for file, name in found.names.items()}
        self._job = Job(self.recipe, metrics, objects, outlines)
        endings = self._job.picture_endings
        stems = [str(self.out / item.name) for item in self._given]  # pathlib is slow for so many
        pictures = filter(os.path.exists, (stem + ending for stem in stems for ending in endings))
        own = (self.out / name for name in (SUMMARY, REPORT, RECIPE))
        refuse_to_overwrite(found.names, [*own, *map(Path, pictures)])
        self._workers, self._client, self._shared = workers, client, shared and not self.recipe.model
        self._outcomes: dict[Item, Outcome] = {}
        self.cases: dict[str, tuple[str, str]] = {}
        self.folder = OutputFolder(self.out, list(self._given))

    @property
    def files(self) -> set[str]:
        """The names of its images among the results."""
        return {item.name.as_posix() for item in self._given}

    def __len__(self) -> int:
        return len(self._given)

    def run(self, on_row: Callable[[dict[str, Any]], None] = lambda _: None) -> list[dict[str, Any]]:
        """Run the batch, and return the summary's rows. If it is stopped, the summary has those that are finished."""
        with self.folder.held([SUMMARY, REPORT, *[RECIPE] * (not self._runs_saved)]), using_client(self._client):
            try:
                recipe = replace(self.recipe, model=self._shared_model()) if self._shared else self.recipe
                job = replace(self._job, recipe=recipe)
                self._save(recipe)
                work = partial(attempt, job, about_job(job), self.folder.ledger)
                for item, outcome in self._each(work, is_waiting, "Images"):
                    self._outcomes[item] = outcome or Outcome(reason="It ended its worker, perhaps for lack of memory.")
                    on_row(self._row(item))
            except BaseException as error:
                with suppress(OSError):
                    self._summarise()
                raise error.__cause__ or error if isinstance(error, StopError) else error from None
            rows = self._summarise()
            done = [(item.name, self._outcomes[item].record) for item in self._given]
            pictures = [(name, record.thumbnail if record else "") for name, record in done]
            self.cases = _summaries_of_cases(self.out, self.files) if recipe.analysis else {}
            contents = recipe, rows, pictures, self.cases, library_versions(), self._passed_over
            self.folder.write(REPORT, lambda path: write_report(path, *contents))
            return rows

    def in_words(self) -> str:
        """Say how the run went."""
        records = [outcome.record for outcome in self._outcomes.values() if outcome.record]
        done = len(records)
        counts = {
            "kept from an earlier run": sum(outcome.was_kept for outcome in self._outcomes.values()),
            "not usable": sum(not record.row.get("usable", True) for record in records),
            "failed": len(self._outcomes) - done,
            "file(s) of other kinds not read": len(self._passed_over),
        }
        parts = [f"{done:,} image(s) done", *(f"{n:,} {what}" for what, n in counts.items() if n)]
        return f"{'; '.join(parts)}. {self.folder.set_aside_in_words()}".strip()

    def _each(self, work: Callable[..., Any], waits: Callable[[Any], bool], stage: str) -> Iterator[tuple[Item, Any]]:
        """Yield each image with its answer.

        Small ones go to workers whole; slides follow, each with its tiles shared.
        """
        items, slides, progress = list(self._given), [], Progress(stage, len(self))
        progress.tell()
        with closing(map_unordered(partial(work, False), items, self._workers, progress.tell)) as answers:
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
        """Fit one model to all images. It is stored under their fingerprint, so that resuming does not fit it again."""
        identities = []
        for item in self._given:
            with suppress(OSError):
                identities.append(identity_of(item.file))
        key = digest([PACKAGE_DIGEST, self.recipe.content(), library_versions(), identities])
        if (path := self.out / STATE / f"shared-{key[:32]}.json").exists():
            with suppress(InputError):
                return load_recipe(path).model
        fit = SharedFit(self.recipe, [item.file for item in self._given])
        answers = self._each(partial(_summarise_image, fit), lambda answer: answer is True, "Summarising images")
        model = fit.model(_in_order(answers, list(self._given)))
        replace(self.recipe, model=model).save(path)
        return load_recipe(path).model

    def _save(self, recipe: Recipe) -> None:
        """Write the recipe with every option spelt out, the seed among them."""
        if not self._runs_saved:
            content = replace(recipe, options=recipe.settings()).content() | {"versions": library_versions()}
            self.folder.write(RECIPE, partial(write_stored, content))

    def _row(self, item: Item) -> dict[str, Any]:
        record, reason, _ = self._outcomes[item]
        row = {"file": str(self._given[item]), "status": "ok" if record else "failed", "reason": reason}
        return row | (record.row if record else {})

    def _summarise(self) -> list[dict[str, Any]]:
        if rows := [self._row(item) for item in self._given if item in self._outcomes]:
            records = (self._outcomes.get(item, Outcome()).record for item in self._given)
            self.folder.write(SUMMARY, partial(write_csv, rows), filter(None, records))
        return rows


def _summaries_of_cases(out: Path, files: set[str]) -> dict[str, tuple[str, str]]:
    """Give the headline of each case that has any of these files, and how much of it has been reviewed."""
    from ..workspace.case.report import headline_of, review_in_words  # only an analysis needs their libraries
    from .cases import cases_in

    summaries = {}
    for name, case in cases_in(out, files).items():
        try:
            summaries[name] = headline_of(case.state), review_in_words(case.state)
        except InputError as error:
            summaries[name] = "No figure.", str(error)
    return summaries


def _summarise_image(fit: SharedFit, with_slides: bool, item: Item) -> ImageSummary | bool | None:
    """Summarise an image for a shared fit. Return True for a slide that waits for its turn."""
    try:
        image = read_image(item.file)
    except InputError:
        return None
    return True if is_slide(image) and not with_slides else fit.summarise(item.file, image)


def _in_order(answers: Iterator[tuple[Item, Any]], items: Sequence[Item]) -> Iterator[Any]:
    """Yield the answers in the items' order, so that the model does not depend on which worker finished first."""
    early: dict[Item, Any] = {}
    for item in items:
        while item not in early:
            early.update([next(answers)])
        yield early.pop(item)
    yield from answers
