"""What the scripts share: making the environment, and getting the system libraries. Standard library only."""

import ctypes.util
import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

# Debian's packages for Qt on OpenGL, each with a library that shows that it is installed.
_QT_PACKAGES = {
    "libgl1": "GL",
    "libegl1": "EGL",
    "libgl1-mesa-dri": "GLX_mesa",
    "libglib2.0-0": "glib-2.0",
    "libfontconfig1": "fontconfig",
    "libdbus-1-3": "dbus-1",
    "libxkbcommon-x11-0": "xkbcommon-x11",
    "libxcb-cursor0": "xcb-cursor",
    "libxcb-icccm4": "xcb-icccm",
    "libxcb-keysyms1": "xcb-keysyms",
    "libxcb-shape0": "xcb-shape",
}


def run(program: str, *arguments: str | Path, cwd: Path | None = None) -> None:
    """Run a program of the environment, and stop if it fails."""
    if status := subprocess.call([PROGRAMS / program, *arguments], cwd=cwd):
        sys.exit(status)


def make_environment(extra: str) -> None:
    """Install the project with this extra into .venv, unless that was done for this pyproject.toml and folder."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs on whatever Python the machine has
        sys.exit("napari-pixelclust needs Python 3.11 or later.")
    stamp = ENVIRONMENT / f"installed-{extra}"
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}. The first time takes a few minutes.", flush=True)
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    run("python", "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]", cwd=ROOT)
    stamp.write_text(wanted)


def get_system_packages(xvfb: bool) -> bool:
    """On Linux, install what Qt lacks if that needs no password; otherwise name it. Returns whether all is there."""
    if sys.platform != "linux":
        return True
    missing = [package for package, library in _QT_PACKAGES.items() if not ctypes.util.find_library(library)]
    if xvfb and not shutil.which("Xvfb"):
        missing += ["xvfb", "xauth"]
    if not missing:
        return True
    apt = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "-n", "apt-get", "-qq"]
    steps = [[*apt, "update"], [*apt, "install", "-y", "--no-install-recommends", *missing]]
    if shutil.which("apt-get") and shutil.which(apt[0]):
        print(f"Installing system packages: {' '.join(missing)}", flush=True)
        if all(subprocess.call(step, stdout=subprocess.DEVNULL) == 0 for step in steps):
            return True
    print(f"Qt needs these system packages (Debian's names): {' '.join(missing)}", file=sys.stderr)
    return False
