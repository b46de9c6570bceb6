"""The commands in the READMEs, the tutorial and the recipes run, and relative links resolve."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from cw2vec_fast.cli import cw2vec

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
)
# Commands that install, download or run this suite.
SKIPPED_PREFIXES = (
    "python3 -m venv ",
    ". .venv/",
    "pip ",
    "bin/install-gensim",
    "pytest ",
    "curl ",
)


def parse_page(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def extract_commands(page):
    """Return the commands of the `sh` and `console` blocks of `page`, without their comments."""
    lines = []
    for token in parse_page(page):
        if token.info == "sh":
            lines += token.content.splitlines()
        elif token.info == "console":
            lines += re.findall(r"^\$ (.*)", token.content, re.MULTILINE)
    return [command for line in lines for command in re.sub(r"\s+#.*", "", line).split(" && ")]


def extract_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    tokens = parse_page(page)
    return {
        re.sub(r"[^\w -]", "", tokens[index + 1].content.lower()).replace(" ", "-")
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    }


def run_command(command):
    """Run `command` in the current directory, in this process unless it needs a shell."""
    if command.startswith("cw2vec ") and not re.search(r"[|<>$*;]", command):
        exit_status = cw2vec.main(shlex.split(command)[1:], standalone_mode=False)
        assert not exit_status, command
    else:
        script = f'cw2vec() {{ "$PYTHON" -m cw2vec_fast "$@"; }}; {command}'
        subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            env=os.environ | {"PYTHON": sys.executable},
            check=True,
            timeout=120,
        )


@pytest.mark.filterwarnings("ignore::cw2vec_fast.errors.Cw2vecWarning")
@pytest.mark.usefixtures("installed_font", "capfd")
@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md", "docs/recipes.md"])
def test_commands_run_on_the_bundled_samples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    # This replaces the tutorial's download. Repetition lets every word reach --min-count.
    header, rows = Path("examples/reviews.csv").read_bytes().split(b"\n", 1)
    Path("waimai_10k.csv").write_bytes(header + b"\n" + rows * 20)

    commands = [
        command for command in extract_commands(page) if not command.startswith(SKIPPED_PREFIXES)
    ]
    assert commands
    for command in commands:
        run_command(command)
        for output_path in re.findall(r" (?:-o|--plot) ([\w.]+)(?: |$)", command):
            assert Path(output_path).stat().st_size > 0, command


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_chinese_readme_has_every_command_of_the_page(page):
    assert set(extract_commands(page)) <= set(extract_commands("README.zh-CN.md"))


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_resolve(page):
    broken_links = []
    for token in (child for block in parse_page(page) for child in block.children or ()):
        link = token.attrGet("href") or token.attrGet("src")
        if not link or link.startswith("https://"):
            continue
        path, _, anchor = link.partition("#")
        target = Path(page).parent / path if path else page
        if not (ROOT / target).exists() or (anchor and anchor not in extract_anchors(target)):
            broken_links.append(link)
    assert not broken_links


def test_readmes_link_to_every_page():
    for readme in ("README.md", "README.zh-CN.md"):
        linked_pages = set(re.findall(r"\((docs/[\w-]+\.md)", (ROOT / readme).read_text("utf-8")))
        assert linked_pages == {page for page in PAGES if page.startswith("docs/")}
