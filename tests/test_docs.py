"""Every page's examples run, in order, in an empty folder that holds movie.tif."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh|shell|bash|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NEEDS_MORE_THAN_A_FOLDER = re.compile(r"simpa (gui|demo)|--scheduler|napari\.run")


def commands(script):
    """The `simpa` lines. Others install, test or benchmark, and are left out."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line.removeprefix("$ "), comments=True)
        if words[:1] == ["simpa"] and not NEEDS_MORE_THAN_A_FOLDER.search(line):
            yield words[1:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, simpa, movie_path, tmp_path, monkeypatch):
    shutil.copy(movie_path, tmp_path / "movie.tif")
    monkeypatch.chdir(tmp_path)
    namespace, examples = {}, 0
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language != "python":
            for words in commands(code):
                done = simpa(*words)
                assert done.exit_code == 0, f"simpa {shlex.join(words)}\n{done.output}"
                examples += 1
        elif not NEEDS_MORE_THAN_A_FOLDER.search(code):
            exec(compile(code, page.name, "exec"), namespace)
            examples += 1
    if not examples:
        pytest.skip("the page has no example to run")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
