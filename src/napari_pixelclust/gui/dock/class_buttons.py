"""The dock's buttons that merge, split and name the classes of a clustering, and show how sure it is."""

from collections.abc import Callable
from typing import Any

import napari
from qtpy.QtWidgets import QHBoxLayout, QInputDialog, QMenu, QPushButton, QWidget

from ...core.errors import InputError
from ..controls.jobs import Job
from ..results.run_editing import RunEditing
from .export import Notes


class ClassButtons(QWidget):
    """`chosen` returns the run in view, and the labels that are selected in its table."""

    def __init__(
        self, viewer: napari.Viewer, chosen: Callable[[], tuple[RunEditing | None, list[int]]], notes: Notes
    ) -> None:
        super().__init__()
        self._viewer, self._chosen, self._notes = viewer, chosen, notes
        self.merge, self.split, self.name, layers = (
            QPushButton(text) for text in ("Merge", "Split", "Name…", "Add layer")
        )
        self.merge.setToolTip("Make one class of the selected ones. Undo it on the layer.")
        self.split.setToolTip("Give the paler pixels of the selected class a new label. Undo it on the layer.")
        self.name.setToolTip("Name the selected class.")
        self.merge.clicked.connect(lambda: self._act(RunEditing.merge))
        self.split.clicked.connect(lambda: self._act(lambda editing, labels: editing.split(_one(labels))))
        self.name.clicked.connect(lambda: self._act(self._ask_name))
        menu = QMenu(self)
        menu.addAction("Memberships, a layer a class", lambda: self.add_pictures("memberships"))
        menu.addAction("Uncertainty", lambda: self.add_pictures("uncertainty"))
        layers.setMenu(menu)
        line = QHBoxLayout(self)
        line.setContentsMargins(0, 0, 0, 0)
        line.setSpacing(3)
        for button in (self.merge, self.split, self.name, layers):
            line.addWidget(button)

    def add_pictures(self, name: str) -> None:
        def show(run: Any) -> None:
            layers = self._viewer.layers
            selected = list(layers.selection)
            for index, layer in enumerate(run.picture_layers()):
                self._viewer.add_layer(layer).visible = index == 0
            layers.selection = selected

        self._act(lambda editing, _: Job(self, lambda: editing.current().with_pictures([name]), show, self._notes.say))

    def _act(self, action: Callable[[RunEditing, list[int]], Any]) -> None:
        editing, labels = self._chosen()
        try:
            if editing:
                action(editing, labels)
        except InputError as error:
            self._notes.say(str(error))

    def _ask_name(self, editing: RunEditing, labels: list[int]) -> None:
        label = _one(labels)
        name, accepted = QInputDialog.getText(
            self, "Name", f"Class {label}:", text=editing.automatic.names.get(label, "")
        )
        if accepted:
            editing.rename({label: name})


def _one(labels: list[int]) -> int:
    if len(labels) != 1:
        raise InputError("Select one class in the table.")
    return labels[0]
