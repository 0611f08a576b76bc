import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, ROOT, Page


def local_links(path):
    for link in map(urlsplit, Page(path).links()):
        if not link.scheme:
            yield (path.parent / unquote(link.path)).resolve() if link.path else path, link.fragment


@pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(path):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in set(local_links(path))
        if not target.exists() or (anchor and anchor not in Page(target).anchors)
    ]
    assert not broken


def test_every_page_and_picture_is_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for path in reached:
        if path in PAGES:
            reached += {target for target, _ in local_links(path)} - set(reached)
    pictures = (each for kind in ("gif", "png") for each in ROOT.glob(f"docs/**/*.{kind}"))
    assert not {*PAGES, *pictures} - set(reached)


def test_every_benchmark_that_is_named_exists():
    text = "\n".join(path.read_text(encoding="utf-8") for path in PAGES)
    named = set(re.findall(r"(?<!\w)benchmarks[/.](\w+)", text))
    assert named and not named - {each.stem for each in (ROOT / "benchmarks").iterdir()}
