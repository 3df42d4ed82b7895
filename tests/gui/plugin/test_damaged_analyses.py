"""Whatever is done to a saved analysis, it either opens and can be saved again, or is refused in words."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from mutations import damaged, edited

import napari_pixelclust as pc
from napari_pixelclust.io.archive import DOCUMENT

ORIGINAL = Path(__file__).parents[2] / "released/analysis_1.pixelclust.zip"
with zipfile.ZipFile(ORIGINAL) as archive:
    MEMBERS = {name: archive.read(name) for name in archive.namelist()}

pytestmark = pytest.mark.usefixtures("qapp")


def with_member(folder, name, content):
    with zipfile.ZipFile(path := folder / "changed.pixelclust.zip", "w") as archive:
        for member, stored in (MEMBERS | {name: content}).items():
            archive.writestr(member, stored)
    return path


def with_array(folder, name, change):
    array = change(tifffile.imread(io.BytesIO(MEMBERS[name])))
    tifffile.imwrite(buffer := io.BytesIO(), array, photometric="rgb" if array.ndim == 3 else None)
    return with_member(folder, name, buffer.getvalue())


def opens_or_is_refused(path):
    try:
        layers = pc.open_analysis(path)
    except pc.InputError as error:
        cause = str(error).removeprefix(f"Cannot load the analysis {path}: ")
        assert len(cause.split()) > 1, cause
    else:
        pc.save_analysis(layers, path.with_name("again.pixelclust.zip"))


@given(content=edited(json.loads(MEMBERS[DOCUMENT])))
def test_an_edited_document(tmp_path, content):
    opens_or_is_refused(with_member(tmp_path, DOCUMENT, content))


@given(content=damaged(ORIGINAL.read_bytes()))
def test_a_damaged_file(tmp_path, content):
    (path := tmp_path / "damaged.pixelclust.zip").write_bytes(content)
    opens_or_is_refused(path)


@given(
    name=st.sampled_from(sorted(MEMBERS.keys() - {DOCUMENT})),
    change=st.sampled_from([np.zeros_like, np.flipud, np.float32, lambda a: a[1:], lambda a: a + 9, lambda a: ~a]),
)
def test_an_array_that_another_program_changed(tmp_path, name, change):
    opens_or_is_refused(with_array(tmp_path, name, change))


def test_a_byte_order_mark(tmp_path):
    assert len(pc.open_analysis(with_member(tmp_path, DOCUMENT, b"\xef\xbb\xbf" + MEMBERS[DOCUMENT]))) == 9


def test_a_newer_version(tmp_path):
    content = json.dumps(json.loads(MEMBERS[DOCUMENT]) | {"version": 99, "new": 1})
    with pytest.raises(pc.InputError, match="upgrade"):
        pc.open_analysis(with_member(tmp_path, DOCUMENT, content))


@pytest.mark.parametrize("name", ["3-labels.tif", "6-automatic-cells.tif", "9-cells.tif", "15-nuclei.tif"])
def test_a_huge_label_gets_no_table_of_its_size(tmp_path, name):
    with pytest.raises(pc.InputError, match=f"{name} has label"):
        pc.open_analysis(with_array(tmp_path, name, lambda labels: labels.astype(np.uint32) << 24))
