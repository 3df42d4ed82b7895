from pathlib import Path

import pytest
from PIL import Image


@pytest.fixture
def put(film, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*names, first=0):
        for number, name in enumerate(names, first):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(film.image[number : number + 90, 3 * number :][:, :120]).save(name)

    return write
