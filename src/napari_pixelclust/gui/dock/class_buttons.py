"""The dock's buttons that merge, split and name the classes of a clustering, and show how sure it is."""

from collections.abc import Callable
from functools import partial
from typing import Any

import napari
from qtpy.QtWidgets import QHBoxLayout, QInputDialog, QMenu, QPushButton, QWidget

from ...core.errors import InputError
from ..controls.jobs import Job
from ..results.clustering_layers import ClusteringLayers
from .export import Notes


class ClassButtons(QWidget):
    """`chosen` returns the run in view, and the labels that are selected in its table."""

    def __init__(
        self, viewer: napari.Viewer, chosen: Callable[[], tuple[ClusteringLayers | None, list[int]]], notes: Notes
    ) -> None:
        super().__init__()
        self._viewer, self._chosen, self._notes = viewer, chosen, notes
        self.merge, self.split, self.name, layers = (
            QPushButton(text) for text in ("Merge", "Split", "Name…", "Add layer")
        )
        self.merge.setToolTip("Make one class of the selected ones. Undo it on the layer.")
        self.split.setToolTip("Give the paler pixels of the selected class a new label. Undo it on the layer.")
        self.name.setToolTip("Name the selected class.")
        self.merge.clicked.connect(lambda: self._act(ClusteringLayers.merge))
        self.split.clicked.connect(lambda: self._act(lambda shown, labels: shown.split(_one(labels))))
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
        def show(shown: ClusteringLayers, pictures: Any) -> None:
            layers = self._viewer.layers
            selected = list(layers.selection)
            for index, layer in enumerate(shown.picture_layers(pictures)):
                self._viewer.add_layer(layer).visible = index == 0
            layers.selection = selected

        def start(shown: ClusteringLayers, _: list[int]) -> None:
            run = shown.current_run()
            Job(self, lambda: shown.pictures(run.result(), [name]), partial(show, shown), self._notes.say)

        self._act(start)

    def _act(self, action: Callable[[ClusteringLayers, list[int]], Any]) -> None:
        shown, labels = self._chosen()
        try:
            if shown:
                action(shown, labels)
        except InputError as error:
            self._notes.say(str(error))

    def _ask_name(self, shown: ClusteringLayers, labels: list[int]) -> None:
        label = _one(labels)
        name, accepted = QInputDialog.getText(
            self, "Name", f"Class {label}:", text=shown.run.recipe.class_names.get(label, "")
        )
        if accepted:
            shown.rename({label: name})


def _one(labels: list[int]) -> int:
    if len(labels) != 1:
        raise InputError("Select one class in the table.")
    return labels[0]
