"""Run, Cancel, progress and a message line."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import Container, PushButton, Widget
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QLabel, QProgressBar

from ...core.errors import InputError
from .jobs import Job


class RunBar:
    """The controls that run one job at a time.

    `prepare` reads the form on the GUI thread and returns the work. `deliver` takes its answer and returns a message.
    """

    def __init__(self, prepare: Callable[[], Callable[[], Any]], deliver: Callable[[Any], str]) -> None:
        self._prepare, self._deliver = prepare, deliver
        self._job: Job | None = None
        self._run = PushButton(name="run", text="Run", tooltip="Each run adds a new layer.")
        self._cancel = PushButton(name="cancel", text="Cancel", tooltip="Stop this run.", visible=False)
        self._progress = QProgressBar()
        self._progress.hide()
        self._status = QLabel()
        self._status.setTextFormat(Qt.TextFormat.PlainText)
        self._status.setWordWrap(True)
        self._timer = QTimer(self._run.native)
        self._timer.timeout.connect(self._show_progress)
        self._run.changed.connect(self.start)
        self._cancel.changed.connect(self._stop)

    def add_to(self, form: Container[Widget]) -> None:
        """Add the controls to a form. The bar and the message go in by Qt, since magicgui would give each a caption."""
        form.extend([self._run, self._cancel])
        form.native.layout().addWidget(self._progress)
        form.native.layout().addWidget(self._status)

    @property
    def message(self) -> str:
        return self._status.text()

    def start(self) -> None:
        if self._job:
            return
        try:
            work = self._prepare()
        except InputError as error:
            self.say(str(error))
            return
        self._set_job(Job(self._run.native, work, self._done, self._end))
        self._show_progress()

    def _stop(self) -> None:
        if self._job:
            self._job.cancel()

    def _done(self, answer: Any) -> None:
        self._end("")
        self.say(self._deliver(answer))

    def _end(self, message: str) -> None:
        self._set_job(None)
        self.say(message)

    def _set_job(self, job: Job | None) -> None:
        self._job = job
        self._run.enabled = job is None
        self._cancel.visible = job is not None
        self._progress.setVisible(job is not None)
        if job:
            self._timer.start(50)
        else:
            self._timer.stop()

    def _show_progress(self) -> None:
        if self._job:
            stage, fraction = self._job.progress
            self.say(f"{stage}…")
            self._progress.setMaximum(0 if fraction is None else 100)  # 0 shows activity without a figure
            self._progress.setValue(int(100 * (fraction or 0)))

    def say(self, text: str) -> None:
        self._status.setText(text)
        self._status.setMinimumHeight(0)
        self._status.setMinimumHeight(max(0, self._status.heightForWidth(self._status.width())))  # or a dock clips it
