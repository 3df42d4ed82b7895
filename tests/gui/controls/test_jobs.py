import ctypes
import sys

import pytest
from qtpy.QtCore import QThreadPool

from napari_pixelclust.gui.controls.jobs import Job
from napari_pixelclust.runtime.threads import map_items, using_threads


def stack_bytes(_=None):
    libc, attributes, size = ctypes.CDLL(None), ctypes.create_string_buffer(256), ctypes.c_size_t()
    libc.pthread_self.restype = ctypes.c_void_p
    libc.pthread_getattr_np(ctypes.c_void_p(libc.pthread_self()), attributes)
    libc.pthread_attr_getstacksize(attributes, ctypes.byref(size))
    return size.value


@pytest.mark.skipif(sys.platform != "linux", reason="it asks glibc for the size of the stack")
def test_work_has_a_large_stack_where_qt_gives_a_small_one(qtbot):
    def work():
        with using_threads(2):
            return map_items(stack_bytes, range(2), "Measuring")

    pool, answers = QThreadPool.globalInstance(), []
    pool.waitForDone()  # ends its threads
    pool.setStackSize(512 << 10)  # as on macOS
    try:
        job = Job(None, work, answers.extend, answers.append)
        qtbot.waitUntil(lambda: bool(answers))
    finally:
        pool.setStackSize(0)
        pool.waitForDone()
    assert min(answers) >= 16 << 20, job.progress
