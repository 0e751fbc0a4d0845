"""The manual's examples run, its links lead somewhere, and it names every model."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from stsepr_mesa.catalogue import CATALOGUE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
IN_PACKAGE = "# stsepr_mesa/"


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def package_for(page, folder):
    """The project or, if the page adds files and lines to the package, a copy that has them."""
    changes = [(kind, *text[2:].split("\n", 1)) for kind, text in blocks(page) if text.startswith(IN_PACKAGE)]
    if not changes:
        return ROOT
    for name in ("stsepr_mesa", "scenarios"):
        shutil.copytree(ROOT / name, folder / name)
    for kind, name, text in changes:
        file = folder / name
        if kind == "diff":
            lines, source = text.splitlines(keepends=True), file.read_text("utf-8")
            before = "".join(line[1:] for line in lines if line[0] != "+")
            assert source.count(before) == 1, (name, before)
            text = source.replace(before, "".join(line[1:] for line in lines))
        file.write_text(text, "utf-8")
    return folder


def program(page):
    """A page's Python blocks, `$ stsepr` lines and named TOML files, in order, as one script."""
    steps = []
    for language, text in blocks(page):
        if language == "python" and not text.startswith(IN_PACKAGE):
            steps.append(text)
        elif language == "toml" and (name := re.match(r"# (\S+\.toml)\n", text)):
            steps.append(f"with open({name[1]!r}, 'w', encoding='utf-8') as _file: _file.write({text!r})")
        elif language == "console":
            lines = re.findall(r"^\$ stsepr (.*)", text.replace("\\\n", " "), re.M)
            steps += [f"_stsepr({shlex.split(line, comments=True)!r})" for line in lines]
    return "\n".join(steps)


PRELUDE = """
def _stsepr(arguments):
    from stsepr_mesa.cli import main
    try:
        main(arguments)
    except SystemExit as end:
        assert not end.code, arguments
"""


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if program(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, request):
    script = program(page)
    if "data/" in script or "data = " in script:
        (tmp_path / "data").symlink_to(request.getfixturevalue("real_data"), target_is_directory=True)
    (tmp_path / "examples.py").write_text(PRELUDE + script, "utf-8")
    environment = os.environ | {"PYTHONPATH": str(package_for(page, tmp_path)), "MPLBACKEND": "agg"}
    ran = subprocess.run(
        [sys.executable, "examples.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr[-3000:]


def headings(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    for page in PAGES:
        for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not heading or heading in headings(target), (page.name, path, heading)


def test_every_model_is_described():
    models = (ROOT / "docs/reference/models.md").read_text("utf-8")
    assert [name for name in CATALOGUE if f"`{name}`" not in models] == []
