"""Write the manual's tables of keys from the settings themselves: `python docs/write_keys.py`."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from stsepr_mesa import Scenario
from stsepr_mesa.engine.parameters import Choices
from stsepr_mesa.interventions import InterventionSettings
from stsepr_mesa.movement import RULES
from stsepr_mesa.people import ATTRIBUTES
from stsepr_mesa.schedulers import SCHEDULERS
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.space.settings import MapSettings

PAGE, HEADING = Path(__file__).with_name("scenarios.md"), "## Every key\n"
_MODELS = (
    "These defaults are those of `sts-epr`. Another model brings its own, which `stsepr models` lists, and\n"
    "`sts-epr-plus` fits `rho`, `gamma`, `alpha` and `loyalty`. See [Models](models.md)."
)
_GROUPS = [
    (
        "Reading records",
        "See [Your own data](your-data.md) and [Kinds of data](kinds-of-data.md).",
        [SourceSettings],
    ),
    ("The map", "See [Maps](maps.md).", [MapSettings]),
    ("The model", _MODELS, [Choices]),
    ("When people move", "", [each.settings for each in SCHEDULERS.values()]),
    ("Where people go", "", [each.settings for each in (RULES["epr"], *RULES.values())]),
    ("Who people are", "", [each.settings for each in ATTRIBUTES.values()]),
    ("Interventions", "See [What-if studies](what-if.md).", [InterventionSettings]),
]


def _choices(kind: object) -> list[str]:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [choice for part in get_args(kind) for choice in _choices(part)]


def _row(key: str, field: FieldInfo) -> str:
    value = round(field.default, 3) if isinstance(field.default, float) else field.default
    default = "" if value in (None, (), {}) else f"`{json.dumps(value)}`"
    choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
    how_many = "Any" if get_origin(field.annotation) in (tuple, dict) else "One"
    return f"| `{key}` | {default} | {field.description}{f' {how_many} of {choices}.' if choices else ''} |"


def tables() -> str:
    """The last section of the page."""
    left, sections = dict(Scenario.model_fields), []
    for title, opening, classes in _GROUPS:
        rows = []
        for each in classes:
            own = [_row(key, left.pop(key)) for key in each.model_fields if key in left]
            part = (each.__doc__ or "").splitlines()[:1] if own and len(classes) > 1 else []
            rows += [*(f"| | | **{line}** |" for line in part), *own]
        sections.append((title, opening, rows))
    base = "| `base` |  | In a file: the scenario that this one extends. |"
    sections.insert(0, ("The run", "", [base, *(_row(*pair) for pair in left.items())]))
    head = ["| Key | Default | Meaning |", "|---|---|---|"]
    blocks = ([f"### {title}", opening, "\n".join(head + rows)] for title, opening, rows in sections if rows)
    return "\n\n".join([HEADING.strip(), *(text for block in blocks for text in block if text)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text("utf-8").partition(HEADING)[0] + tables(), "utf-8")
