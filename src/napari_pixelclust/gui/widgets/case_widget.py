"""The "Review a slide" widget: analyse a folder in the background, and review it as one case."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import napari
from magicgui.types import FileDialogMode
from magicgui.widgets import CheckBox, ComboBox, Container, FileEdit, Widget
from qtpy.QtCore import QEvent, QObject, QSignalBlocker, Qt, QTimer
from qtpy.QtWidgets import QComboBox, QHBoxLayout, QLabel, QPushButton, QSizePolicy

from ...batch.cases import cases_in, open_cases
from ...batch.files import RECIPE, images_in, is_result
from ...batch.output.records import STATE
from ...batch.running import Batch
from ...core.errors import InputError
from ...io.images import is_zarr
from ...smears.registry import ANALYSES
from ...workspace.case.case import Case
from ...workspace.recipe import Recipe, load_recipe
from ..case.canvas import CaseCanvas
from ..case.panel import CasePanel
from ..controls.file_dialogs import required_path, typed_path
from ..controls.latest import Latest
from ..controls.options import tooltip
from ..controls.run_bar import RunBar
from ..napari_compat import compile_label_colours, share_tabs_with_forms

_FOLDER = FileDialogMode.EXISTING_DIRECTORY
_FIRST_LOOK_MS, _LOOK_MS = 100, 1500  # between looks at the batch, before and after its first field
_MIN_WIDTH = 530  # four pictures abreast


class CaseWidget(Container[Widget]):
    """Choose or drop a folder of one slide's fields, a whole-slide file or a batch's results, and press Run."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self._viewer, self._out, self._fresh = napari_viewer, Path(), threading.Event()
        self._files: set[str] | None = None
        self.panel: CasePanel | None = None
        self._folder = FileEdit(name="folder", mode=_FOLDER, tooltip=tooltip(self.__doc__ or ""))
        titles = [(analysis.title, name) for name, analysis in ANALYSES.items()]
        self._analysis = ComboBox(name="analysis", choices=titles, value="malaria", tooltip="What the slide is.")
        self._more = CheckBox(
            name="more_options", text="More options", tooltip="A recipe, and the folder for the results."
        )
        self._recipe = FileEdit(name="recipe", filter="*.json", tooltip="Options, or the lesson of an earlier slide.")
        where = "By default they go beside the images, into a folder whose name starts with pixelclust."
        self._results = FileEdit(name="out_dir", label="results", mode=_FOLDER, tooltip=tooltip(where))
        self._run_bar = RunBar(self._prepare, self._finish)
        self.extend([self._folder, self._analysis, self._more, self._recipe, self._results])
        self._run_bar.add_to(self)
        self["run"].tooltip = "Fields that were analysed before are kept, with their verdicts."
        self.cases = QComboBox()
        self.cases.setToolTip("Each folder is a case of its own.")
        self.cases.hide()
        self._another, self._hint = QPushButton("Another slide…"), QLabel(self.__doc__)
        self._hint.setWordWrap(True)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignTop)
        line = QHBoxLayout()
        line.addWidget(self._another)
        line.addWidget(self.cases, 1)
        line.addStretch()
        self.native.layout().insertLayout(0, line)
        self.native.layout().addWidget(self._hint, 1)
        self.native.setMinimumWidth(_MIN_WIDTH)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._canvas = CaseCanvas(napari_viewer, self._on_painted, {"undo": self._undo, "redo": self._redo})
        self.opening = Latest(self._read_cases, self._show_cases, self._run_bar.say, self.native)
        self.warming = Latest(lambda: compile_label_colours, lambda _: None, self._run_bar.say, self.native)
        self.warming.request()  # while the reader chooses a folder

        self._folder.changed.connect(self._follow_folder)
        self._more.changed.connect(lambda: self._show_form(True))
        self._another.clicked.connect(lambda: self._show_form(True))
        self._show_form(True)
        self.cases.currentIndexChanged.connect(self.opening.request)
        self._watch = QTimer(self.native)
        self._watch.timeout.connect(self._look_at_batch)
        drops = _Drops(self.native, self._take_drop)
        self._folder.line_edit.native.setAcceptDrops(False)  # it would take the address as text
        self.native.setAcceptDrops(True)
        self.native.installEventFilter(drops)
        share_tabs_with_forms(self.native)

    @property
    def message(self) -> str:
        return self._run_bar.message

    @property
    def case(self) -> Case | None:
        """The case that is being reviewed."""
        return self.panel.case if self.panel else None

    def _show_form(self, shown: bool) -> None:
        """Show the form, or fold it away to give the gallery its room."""
        for control in (self._folder, self._analysis, self._more, self["run"]):
            control.visible = shown
        self._recipe.visible = self._results.visible = shown and self._more.value
        self._another.setVisible(not shown)
        self._hint.setVisible(self.panel is None)

    def _follow_folder(self) -> None:
        """Choose the analysis that the slide was reviewed by before."""
        given = typed_path(self._folder)
        with suppress(OSError, ValueError):  # a path that is still being typed
            if given and len(tasks := [task for task in ANALYSES if _usual_results(given, task).is_dir()]) == 1:
                self._analysis.value = tasks[0]

    def _take_drop(self, path: str) -> None:
        self._folder.value = Path(path)
        self._show_form(True)

    def _prepare(self) -> Callable[[], str]:
        given = required_path(self._folder, "a folder of fields").absolute()
        recipe = load_recipe(path) if (path := typed_path(self._recipe)) else Recipe(self._analysis.value)
        holds_results = (given / STATE).is_dir() and not typed_path(self._results)
        out = (typed_path(self._results) or (given if holds_results else _usual_results(given, recipe.task))).absolute()
        self._close_case()
        self._out, self._files = out, None
        with QSignalBlocker(self.cases):
            self.cases.clear()
        if holds_results and all(map(is_result, images_in(given))):
            return lambda: f"Opened {len(open_cases(given)):,} case(s)."
        if not path and (out / RECIPE).exists():  # going on with a slide must not change its options or its lesson
            earlier = load_recipe(out / RECIPE)
            recipe = earlier if earlier.task == recipe.task or (holds_results and earlier.analysis) else recipe
        if not recipe.analysis:
            raise InputError("That recipe clusters pixels. A slide is reviewed by the recipe of an analysis.")
        self._watch.start(_FIRST_LOOK_MS)

        def work() -> str:
            batch = Batch(given, recipe, out)
            self._files = batch.files  # the results folder may hold other patients too
            try:
                rows = batch.run(lambda _: self._fresh.set())
            except OSError as error:
                raise InputError(error.strerror or str(error)) from error
            return " ".join([batch.in_words(), *[row["reason"] for row in rows if row["status"] != "ok"][:1]])

        return work

    def _finish(self, message: str) -> str:
        self._watch.stop()
        self.opening.request()
        return message

    def _look_at_batch(self) -> None:
        if self._fresh.is_set() and not self.opening.busy:
            self._fresh.clear()
            self._watch.setInterval(_LOOK_MS)
            self.opening.request()

    def _read_cases(self) -> Callable[[], tuple[list[str], Case, Callable[[], Any] | None] | None]:
        out, chosen, present = self._out, self.cases.currentText(), self.case

        def read() -> tuple[list[str], Case, Callable[[], Any] | None] | None:
            if not (cases := cases_in(out, self._files)):
                return None
            case = cases.get(chosen) or next(iter(cases.values()))
            if present and present.name == case.name:
                return list(cases), present, present.updating_from(case)
            _ = case.summary  # the reading is done here, off the GUI thread
            return list(cases), case, None

        return read

    def _show_cases(self, answer: tuple[list[str], Case, Callable[[], Any] | None] | None) -> None:
        if not answer:
            return
        names, case, update = answer
        with QSignalBlocker(self.cases):
            self.cases.clear()
            self.cases.addItems(names)
            self.cases.setCurrentText(case.name)
        self.cases.setVisible(len(names) > 1)
        if update and self.panel:
            self.panel.act(update, quietly=True)
            return
        self._close_case()
        self._analysis.value = case.analysis.name
        self.panel = CasePanel(self._viewer, case, self._canvas)
        self.native.layout().addWidget(self.panel, 1)
        self.panel.show()
        self._show_form(False)
        share_tabs_with_forms(self.native, and_all_others=True)
        self.panel.gallery.crops.setFocus()

    def _close_case(self) -> None:
        if self.panel:
            self._canvas.save()
            self.opening.drop()
            self.panel.hide()
            self.panel.deleteLater()
            self.panel = None
            self._show_form(True)

    def _on_painted(self, problem: str) -> None:
        if self.panel:
            self.panel.act(None)
            self.panel.notes.say(problem)
            self.panel.loading.request()

    def _undo(self) -> None:
        if self.panel:
            self.panel.buttons["undo"].click()

    def _redo(self) -> None:
        if self.panel:
            self.panel.buttons["redo"].click()


def _usual_results(given: Path, task: str) -> Path:
    """Name the folder for the results: inside a folder of fields, or beside a single image."""
    if given.is_file() or is_zarr(given):
        return given.with_name(f"pixelclust-{task}-{given.stem}-results")
    return given / f"pixelclust-{task}"


class _Drops(QObject):
    """Takes a file or a folder that is dropped on a widget."""

    def __init__(self, watched: QObject, take: Callable[[str], None]) -> None:
        super().__init__(watched)
        self._take = take

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() not in (QEvent.Type.DragEnter, QEvent.Type.Drop):
            return False
        if len(urls := event.mimeData().urls()) == 1 and urls[0].isLocalFile():
            event.acceptProposedAction()
            if event.type() == QEvent.Type.Drop:
                self._take(urls[0].toLocalFile())
        return True
