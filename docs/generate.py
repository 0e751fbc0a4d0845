"""MkDocs hooks, which write parts of the reference from the code as the site is built."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from pydantic.fields import FieldInfo
from pygments.formatters import HtmlFormatter

from stsepr_mesa import Scenario
from stsepr_mesa.catalogue import CATALOGUE
from stsepr_mesa.cli import commands
from stsepr_mesa.data.columns import USUAL_NAMES
from stsepr_mesa.engine.parameters import Choices
from stsepr_mesa.interventions import InterventionSettings
from stsepr_mesa.metrics.days.measures import day_measures
from stsepr_mesa.metrics.kinds import Distribution, Zoned
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.movement import RULES
from stsepr_mesa.people import ATTRIBUTES
from stsepr_mesa.schedulers import SCHEDULERS
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.space.settings import MapSettings
from stsepr_mesa.verify.settings import Protocol

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
_HEAD = ["| Key | Default | Meaning |", "|---|---|---|"]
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


def _written(value: object) -> str:
    return "none" if value is None else json.dumps(round(value, 3) if isinstance(value, float) else value)


def _bins(measure: Distribution) -> str:
    if isinstance(measure, Zoned):
        return "by zone"
    labels = measure.labels
    shown = labels if len(labels) < 6 else [*labels[:3], "…", labels[-1]]
    return f"{measure.unit}: {', '.join(shown)}"


def _row(key: str, field: FieldInfo) -> str:
    default = "" if field.default in (None, (), {}) else f"`{_written(field.default)}`"
    choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
    how_many = "Any" if get_origin(field.annotation) in (tuple, dict) else "One"
    return f"| `{key}` | {default} | {field.description}{f' {how_many} of {choices}.' if choices else ''} |"


def settings() -> str:
    """A table of keys for each part of a scenario."""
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
    blocks = ([f"## {title}", opening, "\n".join(_HEAD + rows)] for title, opening, rows in sections if rows)
    return "\n\n".join(text for block in blocks for text in block if text)


def options() -> str:
    """The help of each command."""
    group, sections = typer.main.get_command(commands), []
    for name, command in group.commands.items():
        context = typer.Context(command, info_name=f"stsepr {name}", terminal_width=96)
        sections.append(f"## stsepr {name}\n\n```text\n{command.get_help(context)}\n```")
    return "\n\n".join(sections)


def protocol() -> str:
    """The keys that only `stsepr verify` has."""
    return "\n".join(_HEAD + [_row(*pair) for pair in Protocol.model_fields.items()])


def models() -> str:
    """Each named model, with the settings that make it and its source."""
    sections = []
    for name, model in CATALOGUE.items():
        values = Scenario.load("nyc", model=name)
        shown = {key: getattr(values, key) for key in ("scheduler", *model.tunable)}
        keys = ", ".join(f"`{key} = {_written(value)}`" for key, value in shown.items())
        sections.append(f"**`{name}`**. {model.summary} *{model.citation}.*<br>{keys}")
    return "\n\n".join(sections)


def measures() -> str:
    """What each histogram of records counts, and in which bins."""
    rows = [f"| `{name}` | {each.meaning} | {_bins(each)} |" for name, each in MEASURES.items()]
    return "\n".join(["| Measure | Meaning | Bins |", "|---|---|---|", *rows])


def days() -> str:
    """What each table of days counts."""
    rows = [f"| `{each.key}` | {each.meaning} |" for each in day_measures([], frozenset())]
    return "\n".join(["| Measure | Meaning |", "|---|---|", *rows])


def columns() -> str:
    """The names by which each column of an input is recognised."""
    rows = [f"| `{ours}` | {', '.join(usual)} |" for ours, usual in USUAL_NAMES.items()]
    return "\n".join(["| Ours | Recognised |", "|---|---|", *rows])


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the colours of code, and the lessons to download."""
    files.append(File.generated(config, "code.css", content=HtmlFormatter().get_style_defs(".highlight")))
    for notebook in NOTEBOOKS.glob("*.ipynb"):
        files.append(File.generated(config, f"notebooks/{notebook.name}", abs_src_path=str(notebook)))


def on_page_markdown(markdown: str, **_: object) -> str:
    """Fill each `<!-- name -->` with what the function of that name writes."""
    for write in (settings, protocol, options, models, measures, days, columns):
        if (mark := f"<!-- {write.__name__} -->") in markdown:
            markdown = markdown.replace(mark, write())
    return markdown.replace("../notebooks/", "notebooks/")  # the site has them one folder further down
