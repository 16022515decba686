"""The manual's links lead somewhere, and its console examples print what they show."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.converter import CIRCLET, ROOT, run_circlet

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "models/README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), link
        assert not anchor or anchor in anchors_of(linked), link


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*") if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("table", ["stages", "passes"])
def test_the_architecture_page_shows_the_pipeline(table):
    listed = run_circlet("opt", "--list", table, check=True).stdout
    assert listed in (ROOT / "docs/architecture.md").read_text()


def examples_in(page):
    """Each command of a console block, with the lines that follow it."""
    for language, block in FENCED.findall(page.read_text()):
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            if language == "console":
                command, *shown = example.splitlines()
                yield command, shown


def comparable(line):
    """Without its alignment and its times."""
    return re.sub(r"[\d.]+ m?s\b", "TIME", " ".join(line.split()))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(examples_in(page))], ids=lambda page: page.name
)
def test_console_examples(page, tmp_path):
    shutil.copytree(ROOT / "models", tmp_path / "models")
    environment = os.environ | {"PATH": f"{Path(CIRCLET).parent}:{os.environ['PATH']}"}
    for command, shown in examples_in(page):
        done = subprocess.run(
            f"exec 2>&1; {command}",
            shell=True,
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        pattern = "".join(
            r"(.*\n)*?" if line.strip() == "..." else re.escape(comparable(line)) + r"\n"
            for line in shown
        )
        printed = "".join(f"{comparable(line)}\n" for line in done.stdout.splitlines())
        assert re.fullmatch(pattern, printed), f"$ {command}\n{done.stdout}"
