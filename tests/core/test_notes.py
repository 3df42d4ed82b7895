import json
import pickle

import numpy as np

import napari_pixelclust as pc
from napari_pixelclust.core.notes import info, note_columns, warning


def test_a_note_is_a_sentence_with_a_code_and_a_level():
    (note,) = pickle.loads(pickle.dumps(pc.segment(np.array([[0, 9]], np.uint8)).notes))
    assert (note.code, note.level) == ("few_values", "warning")
    assert json.loads(json.dumps(note)) == "There are fewer distinct values (2) than clusters (3): each is a cluster."


def test_only_warnings_are_listed_by_code():
    notes = [info("a", "One."), warning("b", "Two."), warning("b", "Three.")]
    assert note_columns(notes) == {"notes": "One. Two. Three.", "warnings": "b"}
