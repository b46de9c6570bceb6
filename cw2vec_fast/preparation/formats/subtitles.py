"""Read the speech of SubRip and WebVTT files, and of other subtitle formats through pysubs2."""

import re
from collections.abc import Iterator

from cw2vec_fast.errors import require_extra
from cw2vec_fast.preparation.formats.source import Source
from cw2vec_fast.preparation.jieba_tokenizer import HAN_CHARACTER

# pysubs2 treats any line with two times as a timing line, and so drops speech that has them.
_TIME = r"(?:\d+:)?\d\d?:\d\d?(?:[.,:]\d{1,3})?"
_TIMING_LINE = re.compile(rf"\s*{_TIME} *-{{1,3}}> *{_TIME}(?:\s+[\w-]+:\S+)*\s*", re.ASCII)
_TIMED_START = re.compile(rf"\s*WEBVTT|(?:.*\n){{0,20}}?\s*{_TIME} *-{{1,3}}>")
_TIME_PREFIX = re.compile(r"\d\d:\d\d.{0,12}-->|\d\d:\d\d:\d\Z|\d\d:\d\d:\d\d[,.]")
_WEBVTT_METADATA = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|\Z)")
_CUE_MARKUP = re.compile(
    r"<rt>[^<\n]*(?:</rt>|(?=</ruby>))|</?(?:v|c|lang|ruby)(?:[. ][^<>\n]*)?>|<[\d:.]+>"
    r"|\{(?:\\[^{}\n]*|[A-Za-z]:[ -z]*)\}|(\\[Nnh])"
)
_DRAWING = re.compile(r"\{[^{}]*\\p[1-9][^{}]*\}[^{]*")
_TRUNCATED_DIALOGUE = re.compile(r"^Dialogue:(?:[^,\n]*,){0,8}[^,\n]*$", re.MULTILINE)


def read_records(source: Source) -> Iterator[str]:
    """Yield the text of each cue of `source`. Raise `Cw2vecError` for a damaged cue."""
    text = source.read_all()
    if "[Script Info]" not in text[:100] and _TIMED_START.match(text):
        return _read_cues(source, text)
    return _read_events(source, text.lstrip())


def _read_cues(source: Source, text: str) -> Iterator[str]:
    is_webvtt = text.lstrip().startswith("WEBVTT")
    speech: list[str] = []
    is_metadata = False
    block_length = 0  # The number of lines since the last blank or timing line.
    follows_blank = True
    for line_number, line in enumerate(text.split("\n"), 1):
        if not (line := line.strip()):
            is_metadata, block_length, follows_blank = False, 0, True
        elif "->" in line and _TIMING_LINE.fullmatch(line):
            # The previous line may be this cue's number or, in WebVTT, its identifier.
            is_identifier = is_webvtt and follows_blank and block_length == 1
            if speech and block_length and (is_identifier or speech[-1].isdecimal()):
                speech.pop()
            if speech:
                yield _remove_cue_markup(speech)
            speech, is_metadata, block_length, follows_blank = [], False, 0, False
        elif is_metadata or (
            is_webvtt and follows_blank and not block_length and _WEBVTT_METADATA.match(line)
        ):
            is_metadata = True
        elif follows_blank and _TIME_PREFIX.match(line) and not HAN_CHARACTER.search(line):
            reason = f"a subtitle's time is damaged: {line[:50]!r}"
            raise source.make_error(reason, f"line {line_number}")
        else:
            speech.append(line)
            block_length += 1
    if speech:
        yield _remove_cue_markup(speech)


def _remove_cue_markup(lines: list[str]) -> str:
    return _CUE_MARKUP.sub(lambda match: "\n" if match[1] else "", "\n".join(lines))


def _read_events(source: Source, text: str) -> Iterator[str]:
    with require_extra("text"):
        import pysubs2

    if truncated := _TRUNCATED_DIALOGUE.search(text):
        raise source.make_error(f"expected 10 fields in the line {truncated[0][:50]!r}")
    with source.translate_parse_errors("subtitles"):
        events = pysubs2.SSAFile.from_string(text) if text else ()
    for event in events:
        if event.is_comment:
            source.summary.skipped_count += 1
        else:
            if "\\p" in event.text:
                event.text = _DRAWING.sub("", event.text)
            yield event.plaintext
