import re
from pathlib import Path

import pandas as pd
import pytest

from tests.docs import run_examples
from tests.support import ROOT

PAGES = sorted(str(page.relative_to(ROOT)) for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_tutorial_ends_with_a_report():
    assert "project0" in run_examples("docs/tutorial.md")
    carbon = pd.read_csv("out/tutorial/compare.csv").carbon_grams
    assert carbon[0] > carbon[1] > carbon[2]
    assert all(Path(name).stat().st_size for name in ("out/tutorial/report.html", "gantt.pdf"))


@pytest.mark.parametrize("page", ["README.md", "docs/running.md", "docs/schedulers.md"])
def test_python_examples_run(page):
    assert "420 jobs on 32 hosts" in run_examples(page, ["python"])


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text("utf-8")):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\((docs/[\w-]+\.md)", (ROOT / "README.md").read_text("utf-8")))
    assert listed == {page for page in PAGES if page.startswith("docs/")}
