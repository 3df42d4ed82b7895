"""A drop-down of layers that never moves to another layer by itself."""

from typing import Any

from magicgui.widgets import ComboBox
from napari.components import LayerList
from napari.layers import Layer
from qtpy.QtWidgets import QComboBox

from ..results.link import FIELD, PREVIEW, link_of


class LayerChoice(ComboBox):
    """It follows a renamed layer, and goes blank when its layer is removed.

    With `pick_new`, it starts on the active or top layer, and while blank it takes the next one that is added.
    """

    def __init__(
        self, layers: LayerList, kind: type[Layer] | tuple[type[Layer], ...], blank: str, pick_new: bool, **options: Any
    ) -> None:
        self._layers, self._kind, self._blank, self._pick_new = layers, kind, blank, pick_new
        self._lost = False
        super().__init__(choices=[(blank, None)], **options)
        # A long name must not widen the dock.
        self.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.reset_choices()
        candidates = list(filter(self._offers, (*layers, layers.selection.active)))
        if pick_new and candidates:
            self.value = candidates[-1]
        layers.events.inserted.connect(self._on_inserted)
        layers.events.removed.connect(self.reset_choices)
        layers.events.renamed.connect(self.reset_choices)

    def reset_choices(self, *_: Any) -> None:
        before = self.value
        layers = list(filter(self._offers, self._layers))
        with self.changed.blocked():
            self.choices = []  # otherwise magicgui matches entries by name
            self.choices = [(self._blank, None), *((layer.name, layer) for layer in layers)]
            self.value = before if before in layers else None
        if self.value != before:
            self._lost = True
            self.changed.emit(self.value)

    @property
    def is_lost(self) -> bool:
        """Whether it is blank because its layer was removed."""
        return self._lost and self.value is None

    def take_loss(self) -> bool:
        """Return `is_lost` and reset it, so that a removal is reported once."""
        lost, self._lost = self.is_lost, False
        return lost

    def _offers(self, layer: Any) -> bool:
        return isinstance(layer, self._kind) and link_of(layer).role not in (PREVIEW, FIELD)

    def _on_inserted(self, event: Any) -> None:
        self.reset_choices()
        if self._pick_new and self.value is None and self._offers(event.value):
            self.value = event.value
