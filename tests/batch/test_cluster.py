import os
import socket

import numpy as np
import psutil
import pytest
import tifffile
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import napari_pixelclust as pc
from napari_pixelclust.cli import app
from napari_pixelclust.core import limits
from napari_pixelclust.core.progress import reporting_to
from napari_pixelclust.pixels import chunked


@pytest.fixture
def folder(film, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(12):
        tifffile.imwrite(tmp_path / f"in/{number}.tif", film.image[number * 20 :][:100, :150])
    tifffile.imwrite(tmp_path / "slide.tif", film.image, tile=(64, 64), compression="zlib")
    return tmp_path


def test_a_cluster_gives_the_same_although_workers_die(folder, film, monkeypatch):
    private = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster, Client(cluster) as client:
        killed = {}

        def kill_once_in(start):
            def listen(stage, fraction):
                if start in stage and start not in killed and 0 < (fraction or 0) < 1:
                    killed[start] = max(client.run(os.getpid).values())
                    psutil.Process(killed[start]).kill()

            return reporting_to(listen)

        with kill_once_in("Images"):
            summary = pc.run_batch(folder / "in", pc.Recipe(), folder / "out", client=client)
        assert summary["status"].tolist() == ["ok"] * 12
        for number in range(12):
            expected = pc.segment(tifffile.imread(folder / f"in/{number}.tif")).labels
            np.testing.assert_array_equal(tifffile.imread(folder / f"out/{number}.tif.labels.tif"), expected)

        def shrink():
            from napari_pixelclust.core import limits

            limits.LARGE_VALUES = 1 << 20

        client.wait_for_workers(2)
        client.run(shrink)
        monkeypatch.setattr(limits, "LARGE_VALUES", 1 << 20)
        monkeypatch.setattr(chunked, "_TILE_VALUES", 1 << 16)
        with kill_once_in("labelling"):
            pc.run_batch(folder / "slide.tif", pc.Recipe(), folder / "out", client=client)
        labels = pc.read_image(folder / "out/slide.tif.labels.ome.zarr").data
        np.testing.assert_array_equal(labels, pc.segment(film.image).labels)
        assert len(killed) == 2

        command = ["malaria", str(folder / "in/0.tif"), "--out", str(folder / "film")]
        assert CliRunner().invoke(app, [*command, "--scheduler", cluster.scheduler_address]).exit_code == 0


def test_without_a_client_no_port_is_opened(folder, monkeypatch):
    monkeypatch.setattr(limits, "LARGE_VALUES", 1 << 20)
    ports = set()

    def look(stage, fraction):
        for process in (psutil.Process(), *psutil.Process().children()):
            ports.update(found.laddr for found in process.net_connections() if found.type == socket.SOCK_STREAM)

    look("", None)
    before = set(ports)
    with reporting_to(lambda stage, fraction: look(stage, fraction) if fraction in (0, 0.5, 1) else None):
        assert len(pc.run_batch(folder, pc.Recipe(), folder / "out", workers=2)) == 13
    assert ports == before
