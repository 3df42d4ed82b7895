"""What made a batch's results: this package's own code and weights."""

from pathlib import Path

from ..io.companions import files_in
from .output.records import checksum, digest


def folder_digest(folder: Path) -> str:
    """Digest the names and contents of a package's files, without what Python and numba cache in it."""
    files = (path for path in files_in(folder) if "__pycache__" not in path.relative_to(folder).parts)
    return digest({path.relative_to(folder).as_posix(): checksum(path) for path in files if path.name[0] != "."})


# Of all code and weights, so that no change can be overlooked. It is taken at import, since an upgrade may change the
# files under a running program.
PACKAGE_DIGEST = folder_digest(Path(__file__).parents[1])
