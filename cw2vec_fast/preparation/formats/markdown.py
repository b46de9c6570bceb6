"""Read Markdown: markdown-it renders it as HTML, and the HTML reader extracts the text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from cw2vec_fast.errors import require_extra
from cw2vec_fast.preparation.formats import html
from cw2vec_fast.preparation.formats.source import DeferredRecord, Source
from cw2vec_fast.preparation.jieba_tokenizer import HAN, HAN_CHARACTER
from cw2vec_fast.preparation.markup_removal import PARAGRAPH_SEPARATOR

# YAML or TOML: each line is blank, a key, or the continuation of a value.
_FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+)\n(?=[\w-]+ ?[:=])(?:(?:[\w.-]+ ?[:=].*|[ \t#\[\]-].*)?\n){1,1000}?\1[ \t]*\n"
)
# Footnote marks and task list boxes, which CommonMark lacks.
_EXTENSIONS = re.compile(r"\[(?:\^[^\[\]\s]{1,40}\]:?|(?<=[-*+] \[)[xX]\](?= ))")
# CommonMark would read `[张三]: 你好` as the definition of a link.
_FALSE_DEFINITION = re.compile(rf"\](?=: *[{HAN}][^\s./]*$)", re.MULTILINE)
_CODE_SPAN_OR_FORMULA = re.compile(r"`[^`]*`|\$\$([^$`]{1,2000})\$\$")
_RAW_TEXT_TAG = re.compile(rf"<({'|'.join(sorted(html.HIDDEN_TAGS))}|textarea|title)\b", re.I)


def read_records(source: Source) -> Iterator[DeferredRecord]:
    """Yield the Markdown file `source` as one record."""
    _convert_markdown("")  # Report a missing library before any work is done.
    yield DeferredRecord(_convert_markdown, source.read_all())


@cache
def _create_parser() -> Any:
    with require_extra("text"):
        from markdown_it import MarkdownIt

    # In Chinese, an indented paragraph is prose more often than code.
    parser = MarkdownIt("js-default", {"html": True}).disable("code")
    parser.core.ruler.after("block", "clean_blocks", _clean_blocks)
    parser.add_render_rule("fence", _render_fence)
    return parser


def _clean_blocks(state: Any) -> None:
    """Remove formulas and escape unclosed tags, within each paragraph."""
    for token in state.tokens:
        if token.type == "inline":
            if "$$" in token.content:
                token.content = _CODE_SPAN_OR_FORMULA.sub(_remove_formula, token.content)
            if "<" in token.content:
                token.content = _RAW_TEXT_TAG.sub(_escape_unclosed_tag, token.content)
        elif token.type == "fence":
            # The line range of a closed fence includes its two delimiters.
            start, end = token.map
            token.meta["is_closed"] = end - start > token.content.count("\n") + 1


def _remove_formula(match: re.Match[str]) -> str:
    is_formula = match[1] and ("\\" in match[1] or not HAN_CHARACTER.search(match[1]))
    return " " if is_formula else match[0]


def _escape_unclosed_tag(tag: re.Match[str]) -> str:
    is_closed = f"</{tag[1]}" in tag.string[tag.end() : tag.end() + 10_000]
    return tag[0] if is_closed or tag.string.endswith("`", 0, tag.start()) else f" {tag[1]}"


def _render_fence(_renderer: Any, tokens: Any, index: int, *_arguments: Any) -> str:
    """Omit fenced code. An unclosed fence extends to the end, so its Han lines are kept."""
    token = tokens[index]
    lines = [] if token.meta["is_closed"] else token.content.replace("<", " ").split("\n")
    return "<br>".join(["", *filter(HAN_CHARACTER.search, lines), ""])


def _convert_markdown(text: str) -> str:
    text = _FALSE_DEFINITION.sub(r"\\]", _EXTENSIONS.sub("", _FRONT_MATTER.sub("", text)))
    return PARAGRAPH_SEPARATOR.join(html.extract_blocks([_create_parser().render(text + "\n")]))
