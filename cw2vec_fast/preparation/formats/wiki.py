"""Read the articles of a MediaWiki dump, and WikiExtractor's output."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from cw2vec_fast.preparation.formats.source import DeferredRecord, Source
from cw2vec_fast.preparation.formats.wikitext import HIDDEN_TAGS, SWITCHES, convert_wikitext
from cw2vec_fast.preparation.markup_removal import resolve_entities
from cw2vec_fast.preparation.sentences import split_batches

MARKED_TAGS = frozenset({"page", "revision", "redirect"})

_REDIRECT = re.compile(r"[#＃](redirect|重定向|重新導向|重新导向)\s*:?\s*\[\[", re.IGNORECASE)
# No alternative matches a newline, and a tag contains Han characters only in quotes.
_LEFTOVER_MARKUP = re.compile(
    rf"<({HIDDEN_TAGS})\b[^<>\n]*(?<!/)>[^<\n]*</\1>"
    r"""|</?(?!doc\b|br\b)[a-z]+\b(?:"[^"<>\n]*"|[ -;=?-~])*+>"""
    rf"|\[\[[^\[\]|\n]*\||(?:formula|codice)_\d+|{SWITCHES}"
)


@dataclass
class _Revision:
    timestamp: str = ""
    text: str = ""


@dataclass
class _Page:
    title: str = ""
    namespace: str = "0"
    is_redirect: bool = False
    latest: _Revision = field(default_factory=_Revision)


def read_extracted(source: Source) -> Iterator[str]:
    """Yield each line of the WikiExtractor output `source`, without its leftover markup."""
    for batch in split_batches(source.read_chunks()):
        text = _LEFTOVER_MARKUP.sub(_replace_leftover, resolve_entities(batch))
        yield from text.removesuffix("\n").split("\n")


def _replace_leftover(match: re.Match[str]) -> str:
    """Replace omitted content with a space, so that no word is formed across it."""
    return " " if match[1] or match[0].startswith(("formula", "codice")) else ""


def read_articles(source: Source, values: Iterable[tuple[str, str]]) -> Iterator[DeferredRecord]:
    """Yield the title and the latest revision of each article.

    Args:
        source: The dump. Its summary counts the redirects and other namespaces as skipped.
        values: The dotted path and the text of each XML element. An item with empty text
            marks the end of each element in `MARKED_TAGS`.

    Yields:
        A record for each article, whose wikitext a worker converts.
    """
    convert_wikitext("")  # Report a missing library before any work is done.
    page, revision = _Page(), _Revision()
    for path, text in values:
        match path.removeprefix(".mediawiki.page"):
            case ".title":
                page.title = text
            case ".ns":
                page.namespace = text
            case ".redirect":
                page.is_redirect = True
            case ".revision.timestamp":
                revision.timestamp = text
            case ".revision.text":
                revision.text = text
            case ".revision" if not text:
                if revision.timestamp >= page.latest.timestamp:  # ISO 8601 sorts as text.
                    page.latest = revision
                revision = _Revision()
            case "" if not text:
                if page.namespace != "0" or page.is_redirect or _REDIRECT.match(page.latest.text):
                    source.summary.skipped_count += 1
                else:
                    yield DeferredRecord(convert_wikitext, f"{page.title}\n{page.latest.text}")
                page = _Page()
