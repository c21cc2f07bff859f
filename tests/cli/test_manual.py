"""The manual's commands run and print what it shows, and its links lead somewhere."""

import re
from importlib.util import find_spec

import pytest
from harness import ROOT
from manual import FENCE, fits, install, needs_plain_build, outdated_steps, steps_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return install(tmp_path_factory.mktemp("prefix"))


@each_page
@needs_plain_build
def test_the_page_runs(page, environment, tmp_path, monkeypatch):
    python = [
        s.source for s in steps_of(page.read_text()) if "py" in s.language and not s.is_marked
    ]
    for module in re.findall(r"^(?:>>> )?(?:import|from) (\w+)", "".join(python), re.M):
        if not find_spec(module):
            pytest.skip(f"this Python has no {module}")
    monkeypatch.chdir(tmp_path)
    for step, printed in outdated_steps(page, tmp_path, environment):
        assert printed == step.shown, f"$ {step.source}"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_a_page_that_is_wrong_is_caught(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = tmp_path / "page.md"
    page.write_text(
        "```console\n$ echo 'a\n$ b' \\\n  c\n...\n$ false  # needs luck\n$ echo 2\n3\n```\n"
        "```sh\nexit 4\n```\n"
    )
    outdated = outdated_steps(page, tmp_path, None)
    step, printed = next(outdated)
    assert (step.source, step.shown, printed) == ("echo 2\n", "3\n", "2\n")
    with pytest.raises(AssertionError, match="exit status 4"):
        next(outdated)
    assert fits("a ... d\n...\nz\n", "a b c d\ne\nf\nz\n")
    assert not fits("a ... d\n", "a b\nc d\n")
