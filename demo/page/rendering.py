"""HTML from templates. Each gets one frozen view model, and all that it holds is escaped."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from core.data.names import counted
from demo.page.parts import confidence, fine_percent, percent

STATIC = Path(__file__).parent / "static"


def _attribute(kind: str) -> Any:
    """Attributes that make an element send a message: see static/controls.js."""
    return lambda action, **values: Markup(
        f'data-{kind}="{escape(json.dumps({"action": action, **values}))}"'
    )


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "percent": percent,
    "fine": fine_percent,
    "confidence": confidence,
    "counted": counted,
    "flag": lambda value: "true" if value else "false",
    "day": lambda seconds: f"{datetime.fromtimestamp(seconds):%d %b, %H:%M}",
}
_templates.globals |= {
    f"on_{kind}": _attribute(kind) for kind in ("click", "change", "files", "pick")
}


def render(template: str, model: object) -> str:
    return _templates.get_template(f"{template}.html").render(v=model)
