"""Convert one article's wikitext to the prose that it displays, through mwparserfromhell."""

import re
from functools import lru_cache
from typing import Any

from cw2vec_fast.errors import require_extra
from cw2vec_fast.preparation.markup_removal import INLINE_TAGS

HIDDEN_TAGS = (
    "ref|references|table|gallery|imagemap|math|chem|ce|hiero|score|timeline|graph|mapframe|maplink"
    "|source|syntaxhighlight|templatestyles|templatedata|includeonly|inputbox|categorytree"
    "|indicator|rt|rp"
)
# Behavior switches, such as __NOTOC__ and __無目錄__, and the quotes of bold and italics.
SWITCHES = (
    r"__(?:[A-Z]+(?:_[A-Z]+)*|(?i:(?:no|force)?toc|no(?:editsection|gallery|index|cc|tc))"
    r"|[\u4e00-\u9fff]{0,4}(?:目[录錄]|[编編][辑輯]|[转轉][换換]|分[类類]|索引|重定向|[图圖][库庫])"
    r"[\u4e00-\u9fff]{0,4})__|''+"
)

_SWITCHES = re.compile(SWITCHES)
_HIDDEN_TAGS = frozenset(HIDDEN_TAGS.split("|"))
_INLINE_TAGS = INLINE_TAGS | {"nowiki", "noinclude", "onlyinclude"}
_EMBED_PREFIX = re.compile(
    r"\s*((?i:file|image|category|cat)|文件|[档檔]案|[图圖][像片]|分[类類])\s*:"
)
# Without a label, these link to a media file or to the same article in another language.
_INTERWIKI_PREFIX = re.compile(r"\s*((?i:media)|媒[体體]|simple|[a-z]{2,3}(-[a-z]+)*)\s*:")
_ESCAPED_PREFIX = re.compile(r"\A\s*:(?:[^:]{1,20}:)?")  # [[:Category:X]] is an ordinary link.
_CONVERSION_RULE = re.compile(r"-\{(?!\{)(?:[^{}]|-\{[^{}]{0,200}\}-){0,2000}+\}-")
# The inline templates that display a parameter, with the candidates in order of precedence.
_DISPLAYED_PARAMETERS = [
    (re.compile(names), parameters)
    for names, parameters in [
        ("lang|color|colour|font color", ("3", "2")),
        ("tsl|translink", ("4", "3", "2")),
        ("link-[a-z-]+|internal link helper/[a-z-]+|ilh|l[ej]", ("d", "3", "1")),
        (
            "lang-[a-z-]+|ill|nowrap|nobr|small|big|ruby|ruby-[a-z]+|abbr|nihongo|jpn|flag|w|pn"
            "|quote|cquote|blockquote|fact|citation needed|[来來]源[请請]求|僻字|[专專]名?[号號]?",
            ("text", "1"),
        ),
    ]
]
_PLACEHOLDER = " "  # Replaces omitted content, so that no word is formed across it.


def convert_wikitext(text: str) -> str:
    """Return the prose of `text`, without tables, references, captions and block templates."""
    with require_extra("text"):
        import mwparserfromhell

    # Unbalanced bold and italics would make the parser ignore the markup around them.
    wikicode = mwparserfromhell.parse(
        _CONVERSION_RULE.sub(_escape_rule, text), skip_style_tags=True
    )
    return _SWITCHES.sub("", _render_wikicode(wikicode))


def _escape_rule(rule: re.Match[str]) -> str:
    """Put `rule` on one line, and hide its colons from the syntax of definition lists."""
    if "\n\n" in rule[0]:  # The delimiters are in different paragraphs, so this is not a rule.
        return rule[0]
    text = rule[0].replace("\n", "")
    return text if "[[" in text else text.replace(":", "&#58;")


def _render_wikicode(wikicode: Any) -> str:
    return "" if wikicode is None else "".join(map(_render_node, wikicode.nodes))


def _render_node(node: Any) -> str:
    match type(node).__name__:
        case "Text" | "HTMLEntity":
            return str(node)
        case "Comment":
            return ""
        case "Heading" | "ExternalLink":
            return _render_wikicode(node.title) or _PLACEHOLDER
        case "Wikilink":
            return _render_link(node)
        case "Template":
            return _render_template(node)
        case "Tag":
            tag = str(node.tag).lower()
            if tag in _HIDDEN_TAGS:
                return "" if tag in ("rt", "rp") else _PLACEHOLDER
            text = _render_wikicode(node.contents)
            return text if tag in _INLINE_TAGS else f"\n{text}\n"
    return _PLACEHOLDER


def _render_link(link: Any) -> str:
    title = _render_wikicode(link.title)
    if ":" in title and _EMBED_PREFIX.match(title):
        return _PLACEHOLDER
    if link.text:
        return _render_wikicode(link.text)
    if ":" not in title:
        return title
    return _PLACEHOLDER if _INTERWIKI_PREFIX.match(title) else _ESCAPED_PREFIX.sub("", title)


def _render_template(template: Any) -> str:
    name = str(template.name).strip().lower()
    if name in ("convert", "cvt"):  # A quantity and its unit.
        return _PLACEHOLDER.join(
            ["", *(_render_wikicode(item.value) for item in template.params[:2]), ""]
        )
    for key in _find_displayed_parameters(name):
        if template.has(key, ignore_empty=True):
            return _render_wikicode(template.get(key).value).strip()
    return _PLACEHOLDER


@lru_cache(maxsize=4096)
def _find_displayed_parameters(name: str) -> tuple[str, ...]:
    return next((keys for pattern, keys in _DISPLAYED_PARAMETERS if pattern.fullmatch(name)), ())
