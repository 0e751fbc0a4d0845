"""Filling in the templates. A page extends `base.html`, which holds the style and forbids any request."""

import math
from functools import cache

import jinja2


def _score(value: float) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:z.{4 if abs(value) < 10 else 2}f}".replace("-", "−")


def _percent(share: float) -> str:
    return "under 0.01%" if 0 < share < 1e-4 else f"{100 * share:.3g}%"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stsepr_mesa.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        score=_score,
        percent=_percent,
        thousands="{:,}".format,
        sentence=lambda text: f"{text[:1].upper()}{text[1:]}.",
    )
    return environment


def render_page(template: str, *, title: str, **context: object) -> str:
    """A file of `templates` as HTML. Text is escaped, and a name that is missing is an error."""
    return _environment().get_template(template).render(title=title, **context)
