"""The content of napari.yaml, from the registry. `scripts/generate` writes it."""

from typing import Any

import yaml

from ...algorithms.registry import DEFAULT_METHOD, FAMILIES, registry
from ...io.images import SUFFIXES
from ...smears.registry import ANALYSES

PLUGIN = "napari-pixelclust"
CASE_TITLE, METRICS_TITLE = "Review a slide", "Metrics"
SUFFIX = ".pixelclust.zip"  # a plain extension would displace napari's own writer
_SAMPLES = {"pap_smear": "Pap smear (synthetic)", "thin_film": "Malaria thin film (synthetic)"}


def manifest_text() -> str:
    def command(name: str, title: str, target: str) -> dict[str, str]:
        return {"id": f"{PLUGIN}.{name}", "title": title, "python_name": f"napari_pixelclust.gui.{target}"}

    order = [DEFAULT_METHOD, *FAMILIES]
    methods = sorted(registry().values(), key=lambda m: (order.index(m.name if m.name in order else m.family), m.title))
    widgets = [command("case", CASE_TITLE, "widgets.case_widget:CaseWidget")]
    widgets += [
        command(name, analysis.title, f"widgets.analysis_widgets:{name}") for name, analysis in ANALYSES.items()
    ]
    widgets.append(command("annotate", "Annotate", "widgets.annotate_widget:AnnotateWidget"))
    widgets.append(command("batch", "Batch", "widgets.batch_widget:BatchWidget"))
    widgets.append(command("compare", "Compare methods", "widgets.compare_widget:CompareWidget"))
    widgets.append(command("metrics", METRICS_TITLE, "dock.panel:MetricsDock"))
    widgets += [command(method.name, method.title, f"widgets.method_widgets:{method.name}") for method in methods]
    samples = {key: command(f"sample_{key}", title, f"plugin.sample_layers:{key}") for key, title in _SAMPLES.items()}
    reader = command("open_analysis", "Open an analysis", "plugin.analysis_reader:napari_reader")
    images = command("open_image", "Open an image with its axes and pixel size", "plugin.image_reader:napari_reader")
    writer = command("save_analysis", "Save an analysis", "plugin.analysis_writer:napari_writer")
    menus: dict[str, list[dict[str, str]]] = {
        "napari/layers/segment": [
            {"command": f"{PLUGIN}.case"},
            *({"command": f"{PLUGIN}.{name}"} for name in ANALYSES),
            {"command": f"{PLUGIN}.annotate"},
            *({"submenu": f"{PLUGIN}/{family}"} for family in FAMILIES),
            {"command": f"{PLUGIN}.compare"},
            {"command": f"{PLUGIN}.batch"},
        ],
        "napari/layers/measure": [{"command": f"{PLUGIN}.metrics"}],
    }
    for method in methods:
        menus.setdefault(f"{PLUGIN}/{method.family}", []).append({"command": f"{PLUGIN}.{method.name}"})
    contributions: dict[str, Any] = {
        "commands": [*widgets, *samples.values(), reader, images, writer],
        "readers": [
            {"command": reader["id"], "filename_patterns": [f"*{SUFFIX}"]},
            {
                "command": images["id"],
                "filename_patterns": [f"*{suffix}" for suffix in SUFFIXES if suffix != ".bmp"],  # napari's is right
                "accepts_directories": True,
            },
        ],
        "writers": [
            {
                "command": writer["id"],
                "layer_types": ["labels+", "image*", "points*", "shapes*"],
                "filename_extensions": [SUFFIX],
                "display_name": "analysis",
            }
        ],
        "widgets": [{"command": widget["id"], "display_name": widget["title"]} for widget in widgets],
        "sample_data": [{"command": s["id"], "key": key, "display_name": s["title"]} for key, s in samples.items()],
        "submenus": [{"id": f"{PLUGIN}/{family}", "label": title} for family, title in FAMILIES.items()],
        "menus": menus,
    }
    # No display_name: with one, the menu and add_plugin_dock_widget would name a dock differently and open two.
    categories = ["Annotation", "Image Processing", "Measurement", "Segmentation"]
    manifest = {"name": PLUGIN, "categories": categories, "contributions": contributions}
    return "# Written by scripts/generate. Do not edit.\n" + yaml.safe_dump(manifest, sort_keys=False)
