"""The named, coloured classes of a scribble layer."""

from collections.abc import Callable

import pandas as pd
from napari.layers import Labels
from qtpy.QtCore import QSignalBlocker, QSize, Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy

from ...io.palette import label_colors
from ..inputs.image_source import ImageSource
from ..results.clustering_layers import class_colormap
from ..results.link import SCRIBBLES, Link, set_link

PRESETS = {
    "Own classes": ("class 1", "class 2", "class 3"),
    "Pap smear": ("background", "cytoplasm", "nucleus"),
    "Thin film": ("background", "red cell", "parasite", "white cell"),
}
_ADD = "+ add"


def as_scribbles_of(layer: Labels, source: ImageSource) -> None:
    """Make a Labels layer the scribble layer of an image."""
    layer.colormap = class_colormap(255)
    set_link(layer, Link(SCRIBBLES, source))


def class_names(layer: Labels) -> dict[int, str]:
    """Read the class names, by label, from the layer's features, where napari's status bar shows them."""
    return names_in(layer.features)


def names_in(features: pd.DataFrame) -> dict[int, str]:
    if not {"index", "name"} <= set(features):
        return {}
    return {
        int(label): name
        for label, name in zip(features["index"], features["name"], strict=True)
        if label > 0 and isinstance(name, str)
    }


def set_class_names(layer: Labels, names: dict[int, str]) -> None:
    labels = range(max(names, default=0) + 1)
    layer.features = pd.DataFrame({"index": labels, "name": [names.get(label, "") for label in labels]})


def use_preset(layer: Labels, preset: str) -> None:
    """Name the classes after a preset. Typed names stay, and so do classes beyond the preset's that have strokes."""
    names, offered = class_names(layer), dict(enumerate(PRESETS[preset], 1))
    unnamed = {(label, f"class {label}") for label in names}
    stock = unnamed.union(*(enumerate(each, 1) for each in PRESETS.values()))
    typed = {label: name for label, name in names.items() if name and (label, name) not in stock}
    painted = {label: names[label] for label in names.keys() - offered.keys() if (layer.data == label).any()}
    set_class_names(layer, painted | offered | typed)


class ClassList(QListWidget):
    """A click takes up the brush in that class. A double click renames it."""

    def __init__(self, take_brush: Callable[[int], None]) -> None:
        super().__init__()
        self._layer: Labels | None = None
        self.setToolTip("Click a class to paint it. Double-click to rename it.")
        self.setStyleSheet(
            "QListView::item { margin: 0; padding: 1px; border: 0 } QListView::item:selected { background: #3b78e7 }"
        )
        self.setViewMode(QListWidget.ViewMode.ListMode)
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setSpacing(2)
        self.setIconSize(QSize(12, 12))
        self.setFixedHeight(3 * self.fontMetrics().height() + 22)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._take_brush = take_brush
        self.itemClicked.connect(self._choose)
        self.itemChanged.connect(self._rename)

    def show_layer(self, layer: Labels | None) -> None:
        self._layer = layer
        names = class_names(layer) if layer else {}
        with QSignalBlocker(self):
            self.clear()
            for label, name in names.items():
                item = QListWidgetItem(name, self)
                item.setData(Qt.ItemDataRole.UserRole, label)
                item.setData(Qt.ItemDataRole.DecorationRole, QColor.fromRgbF(*label_colors(label)[-1]))
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setSelected(layer is not None and label == layer.selected_label)
            if layer:
                self.addItem(_ADD)

    def _choose(self, item: QListWidgetItem) -> None:
        if (layer := self._layer) is None:
            return
        if (label := item.data(Qt.ItemDataRole.UserRole)) is None:
            layer.selected_label = label = max(class_names(layer), default=0) + 1
            set_class_names(layer, class_names(layer) | {label: f"class {label}"})
            self.show_layer(layer)
        self._take_brush(label)

    def _rename(self, item: QListWidgetItem) -> None:
        if self._layer is not None:
            set_class_names(self._layer, class_names(self._layer) | {item.data(Qt.ItemDataRole.UserRole): item.text()})
