"""Run a recipe on files and folders."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le
from magicgui.types import FileDialogMode
from magicgui.widgets import CheckBox, ComboBox, Container, FileEdit, PushButton, Widget
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices

from ...algorithms.registry import DEFAULT_METHOD, registry
from ...batch.files import REPORT
from ...batch.running import MAX_WORKERS, Batch
from ...core.errors import InputError
from ...core.options import Option
from ...segmentation.pipeline import COMMON_OPTIONS, checked_settings
from ...smears.registry import ANALYSES
from ...workspace.recipe import Recipe
from ..controls.file_dialogs import required_path
from ..controls.options import control_for, tooltip
from ..controls.run_bar import RunBar
from ..napari_compat import share_tabs_with_forms

_FOLDER = FileDialogMode.EXISTING_DIRECTORY
_Workers = Annotated[int | Literal["auto"], Ge(1), Le(MAX_WORKERS), "The number of processes."]
_SAVED = "(a saved recipe)"
_SWITCHES = {
    "shared": ("One model for all images", "Then a label means the same in each.", False),
    "metrics": ("Metrics", "Add the clustering's metrics to summary.csv.", True),
    "objects": ("Table of regions", "A row for each connected region.", False),
    "outlines": ("Outlines for QuPath", "Write the objects' outlines as GeoJSON.", False),
}


class BatchWidget(Container[Widget]):
    """Choose a folder, what to do, and a folder for the results. Running the same again resumes."""

    def __init__(self) -> None:
        super().__init__()
        where = "A folder, with its subfolders. You can also type a file, or a pattern such as slides/*.svs."
        self._inputs = FileEdit(name="inputs", label="images", mode=_FOLDER, tooltip=tooltip(where))
        tasks = [(declared.title, name) for group in (ANALYSES, registry()) for name, declared in group.items()]
        what = "For other options, save a recipe from a result, and choose it here."
        self._task = ComboBox(name="task", choices=[(_SAVED, _SAVED), *tasks], value=DEFAULT_METHOD, tooltip=what)
        self._recipe = FileEdit(name="recipe", filter="*.json", tooltip="A recipe that was saved from a result.")
        defaults = checked_settings(registry()[DEFAULT_METHOD], {"features": "native"})
        self._options = {name: control_for(COMMON_OPTIONS[name], defaults[name]) for name in ("n_clusters", "features")}
        self._out = FileEdit(name="out_dir", label="results", mode=_FOLDER, tooltip="The folder for the results.")
        self._switches = {
            name: CheckBox(name=name, text=text, tooltip=tooltip(meaning), value=value)
            for name, (text, meaning, value) in _SWITCHES.items()
        }
        self._workers = control_for(Option("workers", _Workers, "auto"), 1)
        self._workers.value = "auto"
        self._report = PushButton(name="report", text="Open the report", tooltip="In your browser.", enabled=False)
        self._report_path = Path()
        self._run_bar = RunBar(self._prepare, self._deliver)

        self.extend([self._inputs, self._task, self._recipe, *self._options.values(), self._out])
        self.extend([*self._switches.values(), self._workers, self._report])
        self._run_bar.add_to(self)
        self["run"].tooltip = "Images that an earlier run finished are kept."
        self._report.changed.connect(lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._report_path))))
        self._task.changed.connect(self._follow_task)
        self._recipe.changed.connect(self._choose_saved)
        self._follow_task()
        share_tabs_with_forms(self.native)

    @property
    def message(self) -> str:
        return self._run_bar.message

    def _choose_saved(self) -> None:
        self._task.value = _SAVED

    def _follow_task(self) -> None:
        task = self._task.value
        method = registry().get(task)
        self._recipe.visible = task == _SAVED
        self._options["n_clusters"].visible = bool(method and not method.sets_own_count)
        self._options["features"].visible = bool(method)
        for name in ("shared", "metrics", "objects"):
            self._switches[name].visible = task not in ANALYSES

    def _chosen_recipe(self) -> Recipe | Path:
        if (task := self._task.value) == _SAVED:
            return required_path(self._recipe, "a recipe")
        if task in ANALYSES:
            return Recipe(task)
        options = {name: control.value for name, control in self._options.items()}
        if registry()[task].sets_own_count:
            del options["n_clusters"]
        if options["features"] == "native":  # the method may prefer others
            del options["features"]
        return Recipe(task, options)

    def _prepare(self) -> Callable[[], tuple[Batch, list[dict[str, Any]]]]:
        inputs, recipe = required_path(self._inputs, "the images"), self._chosen_recipe()
        out = required_path(self._out, "a results folder")
        options = {name: switch.value for name, switch in self._switches.items()}
        options["shared"] &= self._task.value not in ANALYSES
        workers, self._report.enabled = None if self._workers.value == "auto" else self._workers.value, False

        def work() -> tuple[Batch, list[dict[str, Any]]]:
            batch = Batch(inputs, recipe, out, workers, None, **options)
            try:
                return batch, batch.run()
            except OSError as error:
                raise InputError(error.strerror or str(error)) from error

        return work

    def _deliver(self, answer: tuple[Batch, list[dict[str, Any]]]) -> str:
        batch, rows = answer
        self._report_path, self._report.enabled = batch.out / REPORT, True
        return " ".join([batch.in_words(), *[row["reason"] for row in rows if row["reason"]][:1]])
