"""A film's summary and tables, and the count over all open fields."""

import napari
import pandas as pd
from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget

from ...io.tables import summary_row
from ...smears.analysis import MALARIA
from ...smears.malaria.summary import CELLS_FOR_A_SLIDE, in_words, pool_malaria
from ..results.smear_runs import SmearRun, smear_run_of
from .analysis_view import SmearView, with_first
from .export import Notes
from .frame_table import FrameTable


class FilmView(SmearView):
    """With tabs for the parasites and for the slide."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__(viewer, {"infected": "I", "uninfected": "U"})
        self.pooled, self.progress, self.parasites, self.fields = Notes(), QProgressBar(), FrameTable(), FrameTable()
        self.progress.setRange(0, CELLS_FOR_A_SLIDE)
        self.progress.setFormat(f"%v of {CELLS_FOR_A_SLIDE} red cells")
        slide = QWidget()
        stack = QVBoxLayout(slide)
        for part in (self.pooled, self.progress, self.fields):
            stack.addWidget(part)
        self.tabs.addTab(self.parasites, "Parasites")
        self.tabs.addTab(slide, "Slide")
        self.parasites.chosen.connect(self.go_to)

    def _refresh(self) -> None:
        super()._refresh()
        if self._run:
            self._show_fields()

    def _show_result(self, run: SmearRun) -> None:
        self.headline.say(f"Parasitaemia {in_words(run.result.summary)}")
        # Infected cells first, the doubtful ones on top, then the doubtful among the rest: the order for checking.
        cells = run.result.table.sort_values(["infected", "confidence"], ascending=[False, True])
        self.cells.show_frame(with_first(cells, ["label", "infected", "infected_automatic", "confidence", "parasites"]))
        self.parasites.show_frame(run.result.parasite_table)

    def _show_fields(self) -> None:
        """An image that was analysed twice counts once, by its top result."""
        runs = (smear_run_of(layer) for layer in self._viewer.layers)
        fields = list({run.source.image_id: run for run in runs if run and run.analysis.name == MALARIA.name}.values())
        pooled = pool_malaria(run.result for run in fields)
        self.pooled.say(f"All {len(fields)} open field(s): {in_words(pooled)}")
        self.progress.setValue(min(pooled["red_cells"], CELLS_FOR_A_SLIDE))
        rows = [{"image": run.source.name, **summary_row(run.result.summary)} for run in fields]
        self.fields.show_frame(pd.DataFrame([*rows, {"image": "all fields", **pooled}]))
