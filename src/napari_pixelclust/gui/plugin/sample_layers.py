"""The synthetic smears as layers, for File > Open Sample."""

from napari.types import FullLayerData

from ...sample_data.pap_smear import synthetic_pap_smear
from ...sample_data.slide import SyntheticSmear
from ...sample_data.thin_film import synthetic_thin_film


def pap_smear() -> list[FullLayerData]:
    return _layers(synthetic_pap_smear(), "Synthetic Pap smear")


def thin_film() -> list[FullLayerData]:
    return _layers(synthetic_thin_film(), "Synthetic thin film")


def _layers(smear: SyntheticSmear, name: str) -> list[FullLayerData]:
    return [
        (smear.image, {"name": name, "rgb": True}, "image"),
        (smear.classes, {"name": f"{name} truth", "visible": False}, "labels"),
    ]
