"""Every relative link, picture and heading anchor of the manual resolves, and the README lists every page."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
_TARGETS = (
    r"\]\(\s*<?([^)\s>]+)",  # [text](target) and ![text](target)
    r"(?m)^ {0,3}\[[^\]]+\]:\s*<?([^\s>]+)",  # [label]: target
    r"""<(?:a|img)\s[^>]*?(?:href|src)=["']([^"']+)""",
)


def prose(page):
    """Returns the page without its fenced blocks, in which a `#` starts a comment and not a heading."""
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """Returns the anchors that GitHub gives the page's headings."""
    seen, found = Counter(), set()
    for heading in re.findall(r"(?m)^#{1,6} +(.+?) *$", prose(page)):
        text = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", heading)
        anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return found


def relative_links(page):
    """Yields each link as it is written, with the file and the anchor that it leads to."""
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for pattern in _TARGETS:
        for link in re.findall(pattern, text):
            parts = urlsplit(link)
            if not parts.scheme and not parts.netloc:
                file = page.parent / unquote(parts.path) if parts.path else page
                yield link, file.resolve(), unquote(parts.fragment)


def broken_links(page):
    return [
        link
        for link, file, anchor in relative_links(page)
        if not file.exists() or (anchor and file.suffix == ".md" and anchor not in anchors(file))
    ]


@pytest.mark.parametrize(
    "page", [README, ROOT / "CHANGELOG.md", *MANUAL], ids=lambda page: str(page.relative_to(ROOT))
)
def test_every_link_of_a_page_resolves(page):
    assert broken_links(page) == []


def test_the_readme_lists_every_page():
    listed = {file for _, file, _ in relative_links(README)}
    assert MANUAL
    assert [str(page.relative_to(ROOT)) for page in MANUAL if page.resolve() not in listed] == []


def test_a_missing_page_picture_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# The `--fix` flag\n## Limits\n## Limits\n```sh\n# comment\n```\n")
    page = tmp_path / "page.md"
    page.write_text(
        "# Top\n[a](#top) [`b`](other.md#the---fix-flag) [c](other.md#limits-1) [d](https://example.org/x)\n"
        "`[code](no-link.md)` [e](gone.md) ![f](gone.svg) [g](other.md#comment) [h](#gone)\n"
        '[i]: lost.md\n<img alt="j" src="lost.svg">\n'
    )
    assert broken_links(page) == ["gone.md", "gone.svg", "other.md#comment", "#gone", "lost.md", "lost.svg"]
