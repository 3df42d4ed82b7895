"""Write a self-contained HTML page from a template. Users' text in it is escaped."""

import math
from pathlib import Path
from typing import Any

from ..storage.atomic import replacing


def write_page(path: Path, package: str, template: str, **values: Any) -> None:
    """Fill in a template that lies in a package's folder."""
    import jinja2  # slow to import

    templates = jinja2.Environment(loader=jinja2.PackageLoader(package, "."), autoescape=True, trim_blocks=True)
    templates.filters["figure"] = _figure
    with replacing(path) as temporary:
        temporary.write_text(templates.get_template(template).render(values), "utf-8", "backslashreplace")


def _figure(value: float) -> str:
    if not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
