"""What an error in one file means for a run over many."""

import errno
import logging
from pathlib import Path

from ..core.errors import InputError


def reason_for(error: Exception, file: Path, out: Path) -> str:
    """Say why a file failed. A full disk raises and stops the batch, because the next file would fail too."""
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        raise OSError(errno.ENOSPC, f"The disk of {out} is full. Free some space, and run the same again.") from error
    if isinstance(error, InputError | OSError | MemoryError):
        return str(error) or "Not enough memory."
    logging.getLogger(__name__).debug("%s failed", file, exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}"
