"""Ask for a file's name."""

from pathlib import Path

from magicgui.widgets import FileEdit
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

from ...core.errors import InputError


def ask_where_to_save(parent: QWidget, stem: str, suffix: str) -> str:
    """Ask for a path that ends in `suffix`. It is empty if the user cancels."""
    path = QFileDialog.getSaveFileName(parent, "Save", stem + suffix, f"*{suffix}")[0]
    if not path or path.endswith(suffix):
        return path
    path = path.removesuffix(Path(suffix).suffix or suffix) + suffix  # the dialog did not ask about this name
    if not Path(path).exists():
        return path
    answer = QMessageBox.question(parent, "Save", f"Replace {Path(path).name}?")
    return path if answer == QMessageBox.StandardButton.Yes else ""


def typed_path(edit: FileEdit) -> Path | None:
    """Read a path as it was typed or pasted. Windows copies one with quotes around it."""
    return Path(text).expanduser() if (text := edit.line_edit.value.strip().strip('"')) else None


def required_path(edit: FileEdit, what: str) -> Path:
    if not (path := typed_path(edit)):
        raise InputError(f"Choose {what} first.")
    return path
