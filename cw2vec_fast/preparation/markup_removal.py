"""Remove the markup that is left in text of any format. No match extends beyond one record."""

import re
from collections.abc import Sequence
from functools import partial
from html import unescape

INLINE_TAGS = frozenset(
    "a abbr acronym b bdi bdo big cite code del dfn em font i img ins kbd label mark "  # noqa: SIM905
    "nobr q rb ruby s samp small span strike strong sub sup time tt u var wbr".split()
)
BLOCK_TAGS = frozenset(
    "doc br p o:p div hr h1 h2 h3 h4 h5 h6 ul ol dl li dd dt table tbody thead tfoot tr td th "  # noqa: SIM905
    "caption blockquote pre center section article header footer figure figcaption html head body "
    "title meta link iframe embed video audio source input button ref references nowiki "
    "templatestyles".split()
)
# Separates records, and the blocks of a record such as a Markdown file. No markup spans it.
PARAGRAPH_SEPARATOR = "\u2029\n"
ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{0,31});")

_NAME = "[A-Za-z][A-Za-z0-9_:.-]{0,40}+"
_ATTRIBUTE = (
    rf"""\s+{_NAME}\s?=\s?(?:"[^"]{{0,2000}}+"|'[^']{{0,2000}}+'|[!#-&(-;=?-~]{{1,2000}})"""
)
_MARKUP = re.compile(
    r"<(?:(?P<raw_tag>script|style)\b[^<>]*+>(?P<code>(?:[^<]++|<(?!/?(?P=raw_tag)))*+)"
    r"</(?P=raw_tag)>|(?P<reading>r[tp])>[^<>]{0,100}+</(?P=reading)>"
    rf"|(?P<tag>/?(?P<name>{_NAME})(?:{_ATTRIBUTE}){{0,100}}\s*+/?)>"
    r'|doc [^\n]{0,2000}?">|!--[^<>]*-->|\?xml[^<>]*>|!doctype [ -;=?-~]*>)',
    re.IGNORECASE,
)
# A fast path for most tags: lowercase HTML on one line, which therefore is within one record.
_SIMPLE_ATTRIBUTES = r"""(?: [a-z-]+="[^"\n]{0,2000}+"){0,100}+ ?/?>"""
_INLINE_TAG, _BLOCK_TAG = (
    re.compile(f"</?+(?:{'|'.join(sorted(names))}){_SIMPLE_ATTRIBUTES}")
    for names in (INLINE_TAGS, BLOCK_TAGS)
)
_CDATA = re.compile(r"<!\[CDATA\[((?:[^<\]]++|<(?!!\[)|\](?!\]>))*+)\]\]>")
_END_TAG = re.compile(f"</({_NAME})>")
# An XML element whose content is one number, identifier or hash.
_CODE_ELEMENT = re.compile(rf"<({_NAME})>(?=[^<\d_]*+[\d_])[!-;=?-~]++</\1>")
_CODE_PUNCTUATION = re.compile("[={(;]")
_URL = re.compile(r"https?://[\w\-.~:/?#@$&*+=%]+", re.ASCII)
_LINK_TARGET = re.compile(r"\]\([\w\-~:?#@&+=%]*[./][\w\-.~:/?#@&+=%]*\)", re.ASCII)
_ANSI_COLOR = re.compile(r"\x1b\[[\d;]*m")
# MediaWiki's conversion rules: -{zh-cn:鼠标;zh-tw:滑鼠}-, with optional flags before a bar.
_CONVERSION_RULE = re.compile(r"-\{(?:([A-Za-z; -]{1,40})\|)?([^{}\n]{0,2000})\}-")
_REGIONAL_VARIANT = re.compile(
    r"(?:^|;)(?:([^;=]*)=>)?\s*(zh(?:-[a-z]+)?)\s*:([^;]*)", re.IGNORECASE
)
_MAX_RULE_DEPTH = 3
_SIMPLIFIED_REGIONS = ("zh-cn", "zh-hans", "zh-sg", "zh-my")
_TRADITIONAL_REGIONS = ("zh-tw", "zh-hant", "zh-hk", "zh-mo")


def resolve_entities(text: str) -> str:
    """Decode the HTML entities in `text` that end with a semicolon."""
    return ENTITY.sub(lambda entity: unescape(entity[0]), text)


def is_source_code(content: str) -> bool:
    """Return whether `content`, of a `script` or `style` element, is code rather than prose."""
    ascii_count = len(content.encode("ascii", "ignore"))
    if 2 * ascii_count <= len(content):
        return False
    return content.isascii() or bool(_CODE_PUNCTUATION.search(content))


def remove_markup(records: Sequence[str], script: str) -> str:
    """Remove the tags, entities, URLs and conversion rules of each record.

    Args:
        records: The texts to clean.
        script: The output script, which selects the variant of a conversion rule.

    Returns:
        The records joined by newlines, with a newline in place of each block-level tag.
    """
    text = PARAGRAPH_SEPARATOR.join(records)
    if "&" in text:
        text = resolve_entities(resolve_entities(text))  # Scraped text is often escaped twice.
    if "<" in text:
        text = _BLOCK_TAG.sub("\n", _INLINE_TAG.sub("", text))
    if "<" in text:
        text = "\n".join(map(_remove_tags, text.split(PARAGRAPH_SEPARATOR)))
    else:
        text = text.replace(PARAGRAPH_SEPARATOR, "\n")
    # The remaining patterns cannot match a newline.
    text = _ANSI_COLOR.sub("", _LINK_TARGET.sub("]", text))
    regions = _TRADITIONAL_REGIONS if script == "traditional" else _SIMPLIFIED_REGIONS
    for _ in range(_MAX_RULE_DEPTH):
        text, rule_count = _CONVERSION_RULE.subn(partial(_select_variant, regions), text)
        if not rule_count:
            break
    return _URL.sub(" ", text)


def _remove_tags(record: str) -> str:
    if "<" not in record:
        return record
    if "<![" in record:
        record = _CDATA.sub(r"\1", record)
    xml_names = set(_END_TAG.findall(record)) - INLINE_TAGS - BLOCK_TAGS
    if xml_names:
        record = _CODE_ELEMENT.sub(
            lambda match: "\n" if match[1] in xml_names else match[0], record
        )
    return _MARKUP.sub(partial(_replace_markup, xml_names), record)


def _replace_markup(xml_names: set[str], match: re.Match[str]) -> str:
    if name := match["name"]:
        if name.lower() in INLINE_TAGS:
            return ""
        # A bare unknown name with no end tag, such as <Book>, is text.
        is_tag = name.lower() in BLOCK_TAGS or name in xml_names or match["tag"].strip() != name
        return "\n" if is_tag else match[0]
    if match["raw_tag"]:
        return "\n" if is_source_code(match["code"]) else f"\n{match['code']}\n"
    return "" if match["reading"] or match[0].startswith("<!--") else "\n"


def _select_variant(regions: tuple[str, ...], rule: re.Match[str]) -> str:
    flags = rule[1] or ""
    if flags == "-" or set(flags) & set("HTND"):  # These rules display no article text.
        return ""
    variants, default = {}, ""
    for original, region, variant in _REGIONAL_VARIANT.findall(rule[2]):
        variants[region.lower()] = variant.strip()
        default = default or (original or variant).strip()
    return next((variants[region] for region in regions if region in variants), default or rule[2])
