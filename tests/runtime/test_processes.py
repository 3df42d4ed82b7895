"""Threads, child processes and the kernel cache."""

import ast
import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import napari_pixelclust as pc

PACKAGE = Path(pc.__file__).parent
PATIENCE = 600  # seconds, after which a child counts as hung


def python(code, **environment):
    command, environment = [sys.executable, "-B", "-c", code], os.environ | environment
    return subprocess.check_output(command, env=environment, text=True, timeout=PATIENCE).strip()


def test_several_threads_may_call_at_once(film):
    expected = pc.segment(film.image).labels
    with ThreadPoolExecutor(8) as pool:
        assert all(np.array_equal(result.labels, expected) for result in pool.map(pc.segment, [film.image] * 16))


def test_threads_may_be_the_first_to_import_and_compile(tmp_path):
    code = """
import sys, numpy, napari_pixelclust as pc
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
image = numpy.arange(9, dtype="u1").repeat(1 << 17)
def sizes(name):
    getattr(pc, name)
    return tuple(numpy.bincount(pc.segment(image).labels).tolist())
print(set(ThreadPoolExecutor(4).map(sizes, ["analyze_malaria", "analyze_cervical", "run_batch", "compare"])))
import numba
print(numba.config.CACHE_DIR)
"""
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)).splitlines() == [str({(0, *[3 << 17] * 3)}), str(tmp_path)]


def test_work_that_is_shared_out_again_does_not_wait_for_a_full_pool():
    code = """
from napari_pixelclust.runtime.threads import map_items, using_threads
with using_threads(64):
    print(sum(map_items(lambda n: sum(map_items(abs, [n] * 64, "")), range(64), "")))
"""
    assert python(code) == str(64 * sum(range(64)))


def _work(folder):
    image = pc.read_image(folder / "0.png")
    summary = pc.run_batch(folder / "*.png", pc.Recipe(), folder / str(os.getpid()), workers=2, metrics=False)
    return pc.segment(image).centers.tolist(), pc.analyze_malaria(image).summary["red_cells"], list(summary["status"])


@pytest.mark.parametrize("start", multiprocessing.get_all_start_methods()[:2])
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_child_of_a_process_that_has_used_its_threads(film, tmp_path, start):
    for number in range(2):
        Image.fromarray(film.image).save(tmp_path / f"{number}.png")
    expected = _work(tmp_path)
    code = f"__import__('runpy').run_path({__file__!r})['_work'](__import__('pathlib').Path({str(tmp_path)!r}))"
    with multiprocessing.get_context(start).Pool(1) as pool:  # a spawned child cannot import this module by name
        assert pool.apply_async(eval, [code]).get(PATIENCE) == expected


@pytest.fixture
def install(tmp_path):
    """A copy of the package, with a kernel that calls one in another file."""
    package = tmp_path / "site" / PACKAGE.name
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    header = "from .runtime.kernel import kernel\n"
    (package / "callee.py").write_text(f"{header}@kernel\ndef inner(): return 1")
    (package / "caller.py").write_text(f"{header}from .callee import inner\n@kernel\ndef outer(): return inner()")
    return package


@pytest.mark.parametrize(("home_is_writable", "install_is_writable"), [(1, 0), (0, 1), (0, 0)])
def test_an_upgrade_never_runs_cached_kernels_of_the_old_version(
    install, tmp_path, home_is_writable, install_is_writable
):
    home = tmp_path / "home"
    # A file in a folder's place stops root too, which permissions do not.
    if not home_is_writable:
        home.touch()
    if not install_is_writable:
        for folder in (install, install / "runtime"):
            (folder / "__pycache__").touch()

    def answer_and_cache_hits():
        code = "from napari_pixelclust.caller import outer; print(outer(), len(outer.stats.cache_hits))"
        return python(code, PYTHONPATH=str(install.parent), NUMBA_CACHE_DIR=str(home), XDG_CACHE_HOME=str(home))

    assert answer_and_cache_hits() == "1 0"
    assert answer_and_cache_hits() == f"1 {home_is_writable or install_is_writable}"
    (callee := install / "callee.py").write_text(callee.read_text().replace("return 1", "return 2"))
    assert answer_and_cache_hits() == "2 0"


def test_kernels_use_nothing_from_a_file_that_the_cache_does_not_watch():
    for path in PACKAGE.rglob("*.py"):
        tree = ast.parse(path.read_bytes())
        kernels = (
            node for node in tree.body if "kernel" in "".join(map(ast.unparse, getattr(node, "decorator_list", [])))
        )
        used = {node.id for k in kernels for line in k.body for node in ast.walk(line) if isinstance(node, ast.Name)}
        for node in tree.body:
            if isinstance(node, ast.ImportFrom) and node.level and used & {alias.name for alias in node.names}:
                source = path.parents[node.level - 1] / f"{node.module.replace('.', '/')}.py"
                assert b"@kernel" in source.read_bytes(), f"{path.name} compiles in something of {source.name}"
