"""The manual's examples give the results that it shows, and its links lead somewhere."""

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


def changed_files(page):
    """The text of each file that the page adds to the package, or adds lines to."""
    files = {}
    for kind, block in blocks(page):
        if block.startswith(IN_PACKAGE):
            name, text = block[2:].split("\n", 1)
            if kind == "diff":
                lines = text.splitlines(keepends=True)
                source = files.get(name) or (ROOT / name).read_text("utf-8")
                before = "".join(line[1:] for line in lines if line[0] != "+")
                assert source.count(before) == 1, (name, before)
                text = source.replace(before, "".join(line[1:] for line in lines))
            files[name] = text
    return files


def package_for(page, folder):
    """The project or, if the page changes the package, a copy that has the changes."""
    if not (files := changed_files(page)):
        return ROOT
    for name in ("stsepr_mesa", "scenarios"):
        shutil.copytree(ROOT / name, folder / name)
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    return folder


def program(page):
    """A page's `python` blocks, `$ stsepr` lines and named TOML files, in order, as one script.

    `print(...)  # prints X` must print X. A command must print the lines below it, in which `...` is any
    text. Blocks marked `sh` or `py` are not run.
    """
    steps = []
    for language, text in blocks(page):
        if language == "python" and not text.startswith(IN_PACKAGE):
            steps.append(
                re.sub(r"print\((.*)\)  # prints (.*)", lambda m: f"_prints({m[2]!r}, {m[1]})", text)
            )
        elif language == "toml" and (name := re.match(r"# (\S+\.toml)\n", text)):
            steps.append(f"with open({name[1]!r}, 'w', encoding='utf-8') as _file: _file.write({text!r})")
        elif language == "console":
            for command in re.split(r"^\$ stsepr ", text.replace("\\\n", " "), flags=re.M)[1:]:
                line, *shown = command.splitlines()
                steps.append(f"_stsepr({shlex.split(line, comments=True)!r}, {shown!r})")
    return "\n".join(steps)


PRELUDE = """
def _prints(shown, *values):
    printed = " ".join(map(str, values))
    assert printed == shown, f"The manual shows {shown!r}, but the example prints {printed!r}."

def _stsepr(arguments, shown):
    import contextlib, io, os, re
    from stsepr_mesa.cli import main
    console = io.StringIO()
    with contextlib.redirect_stdout(console), contextlib.redirect_stderr(console):
        try:
            main(arguments)
        except SystemExit as end:
            assert not end.code, (arguments, console.getvalue())
    pieces = [re.escape(" ".join(piece.split())) for line in shown for piece in line.split("...")]
    is_shown = re.search(".*".join(pieces), " ".join(console.getvalue().split()))
    assert is_shown, f"The manual shows {shown}, but the command prints {console.getvalue()}"
    assert "--out" not in arguments or os.path.getsize(arguments[arguments.index("--out") + 1]), arguments
"""
WITH_EXAMPLES = [page for page in PAGES if program(page)]


def run(script, folder, package=ROOT):
    (folder / "examples.py").write_text(PRELUDE + script, "utf-8")
    environment = os.environ | {"PYTHONPATH": str(package), "MPLBACKEND": "agg"}
    return subprocess.run(
        [sys.executable, "examples.py"], cwd=folder, env=environment, capture_output=True, text=True
    )


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_give_the_results_shown(page, tmp_path, request):
    script = program(page)
    if "data/" in script:
        (tmp_path / "data").symlink_to(request.getfixturevalue("real_data"), target_is_directory=True)
    ran = run(script, tmp_path, package_for(page, tmp_path))
    assert ran.returncode == 0, ran.stderr[-3000:]


@pytest.mark.parametrize(
    "example", ["```python\nprint(1 + 1)  # prints 3\n```", "```console\n$ stsepr --help\nUsage: ls\n```"]
)
def test_a_wrong_result_is_caught(example, tmp_path):
    (tmp_path / "page.md").write_text(example)
    assert "The manual shows" in run(program(tmp_path / "page.md"), tmp_path).stderr


def test_every_page_of_examples_shows_a_result():
    result = re.compile(r"_prints\(|^assert |\], \[['\"]", re.M)
    assert [page.name for page in WITH_EXAMPLES if not result.search(program(page))] == []


def test_the_lines_to_add_still_fit_the_package():
    assert "stsepr_mesa/engine/phases.py" in changed_files(ROOT / "docs/adding.md")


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
