"""Build the bundled tables from packaged sources. docs/characters.md gives the commands."""

import argparse
import re
import unicodedata
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from cw2vec_fast.subwords.character_tables.bundled import (
    ABSENT,
    DATA_DIRECTORY,
    read_unicode_15_table,
    write_table,
)
from cw2vec_fast.subwords.character_tables.components import MAX_COMPONENTS
from cw2vec_fast.subwords.character_tables.sources import Decompositions, Sources, Table
from cw2vec_fast.subwords.character_tables.strokes import STROKE_CLASSES

# Every model stores its table, so Extension E and later contribute only the characters in use.
RARE_EXTENSIONS = re.compile("[\U0002b820-\U0002f7ff\U00030000-\U0003ffff]")
# No source lists the iteration mark. It is written as a left-falling stroke, a turn and a dot.
ITERATION_MARK = {"々": "354"}
# Model-labelled parts of standard characters that cjk-decomp and the traditional forms lack.
EXTRA_DECOMPOSITIONS = {
    "鿍": "土夅",
    "鿎": "石达",
    "𬌗": "牙合",
    "𬒈": "⺍冖石",
    "𬒔": "石肯",
    "𬒗": "石览",
    "𬣞": "讠㝉",
    "𬶟": "鱼剌",
    "𬸣": "𡨄鸟",
}
# Forms of radicals that Unicode's radical blocks omit, or map to another radical.
RADICAL_VARIANTS = dict(
    zip("靑户戸黒斉歯竜亀㓁⺫⺳⺴⻫⻭⻯⻲", "青戶戶黑齊齒龍龜网网网网齊齒龍龜", strict=True)
)
# Unicode equates these with a form of a radical, but as parts they are distinct from it.
NOT_RADICAL_VARIANTS = "兀巳母民虎西冗"
# These are components only when they are the radical.
SINGLE_STROKES = "丨丿丶亅乛乚⺄⺀"
# cjk-decomp decomposes by shape, so it writes these radicals as their homoglyphs.
HOMOGLYPHS = {"肉": "月", "曰": "日", "日": "曰", "夊": "夂", "匸": "匚", "士": "土", "攴": "夂"}
# The simplified forms of parts that Unihan maps only as whole characters, or not at all.
SIMPLIFIED_PARTS = dict(zip("言訁金釒糸糹食飠", "讠讠钅钅纟纟饣饣", strict=True))
RADICAL_FORM = re.compile("[\u2e80-\u2eff]")
STROKE_SHAPE = re.compile("[\u31c0-\u31ef]")

# The dictionaries of modern Mandarin, in order of priority.
READING_FIELDS = ("kMandarin", "kHanyuPinlu", "kTGHZ2013", "kXHC1983")
MAX_READINGS = 3
TONE_MARKS = "\u0304\u0301\u030c\u0300"

# Common forms of Taiwan and Hong Kong that Unihan links to no mainland form, or to a rare one.
REGIONAL_FORMS = dict(
    zip(
        "遊佔佈託讚豔籤兇鉅侷鍊癒揹餵燬嚐昇甦嚮崑醃嶽瀰彿噁蒐氾糰燉牴蠔痠彆逕剷殭祕覈閲藴醖鍼蔘妳牠鎗",
        "游占布托赞艳签凶巨局炼愈背喂毁尝升苏向昆腌岳弥佛恶搜泛团炖抵蚝酸别径铲僵秘核阅蕴酝针参你它枪",
        strict=True,
    )
)


def _add_equivalents(table: Table, equivalents: Table) -> Table:
    return table | {form: table[target] for form, target in equivalents.items() if target in table}


def select_characters(sources: Sources) -> set[str]:
    """Return the characters of `sources` that the tables cover, closed under script conversion."""
    ideographs = sources.unihan["kRSUnicode"]
    characters = {character for character in ideographs if not RARE_EXTENSIONS.match(character)}
    characters |= {*sources.fcitx_strokes, *sources.unihan["kTGH"], "〇"}
    pending = list(characters)
    while pending:
        character = pending.pop()
        for field in ("kSimplifiedVariant", "kTraditionalVariant"):
            variants = set(sources.get_variants(field, character)) - characters
            characters |= variants
            pending += variants
    return characters


def _concatenate_strokes(parts: list[str], sources: Sources) -> str:
    """Return the mainland strokes of `parts` in order. A part without strokes gives "?"."""
    return "".join(
        _concatenate_strokes(sources.decompositions[part], sources)
        if part.isdigit()
        else sources.fcitx_strokes.get(sources.equivalents.get(part, part))
        or STROKE_CLASSES.get(part, "?")
        for part in parts
    )


def build_decompositions(sources: Sources, characters: set[str]) -> Decompositions:
    """Return the decompositions of `sources`, with derived ones for more of `characters`.

    A simplified character has the simplified parts of its traditional form: 暐 is 日 and 韋, so 𬀩
    is 日 and 韦. The result is accepted only if those parts have the character's strokes.
    """
    extra = {character: list(parts) for character, parts in EXTRA_DECOMPOSITIONS.items()}
    decompositions = sources.decompositions | extra
    for character in characters - decompositions.keys():
        sequences = [sorted(sequence) for sequence in sources.rime_strokes.get(character, [])]
        for traditional in sources.get_variants("kTraditionalVariant", character):
            parts = [
                SIMPLIFIED_PARTS.get(part)
                or next(iter(sources.get_variants("kSimplifiedVariant", part)), part)
                for part in sources.decompositions.get(traditional, [])
            ]
            if sorted(_concatenate_strokes(parts, sources)) in sequences:
                decompositions[character] = parts
                break
    return decompositions


def build_strokes(sources: Sources, characters: set[str], decompositions: Decompositions) -> Table:
    """Return the mainland stroke sequence of each of `characters` that `sources` lists.

    Rime lists the sequences of several regions without labels. The mainland one is that of the
    character's parts in `decompositions`, and otherwise usually the last.
    """
    strokes = dict(sources.fcitx_strokes)
    for character in characters & sources.rime_strokes.keys():
        sequences = sources.rime_strokes[character]
        concatenated = _concatenate_strokes(decompositions.get(character, []), sources)
        # Override fcitx only if Unihan's stroke count differs, and Rime agrees with the parts.
        stroke_count = str(len(strokes.get(character, "")))
        expected_counts = sources.unihan["kTotalStrokes"].get(character, "").split()
        has_wrong_stroke_count = (
            character in sources.unihan["kTGH"] and stroke_count not in expected_counts
        )
        if concatenated in sequences and (character not in strokes or has_wrong_stroke_count):
            strokes[character] = concatenated
        strokes.setdefault(character, sequences[-1])
    shapes = {shape: digit for shape, digit in STROKE_CLASSES.items() if STROKE_SHAPE.match(shape)}
    return _add_equivalents(strokes, sources.equivalents) | shapes | ITERATION_MARK


def build_radicals(sources: Sources) -> tuple[Table, Table]:
    """Return each character's Kangxi radical in `sources`, and the full form of each radical."""
    forms = sources.radicals | {"174": "青"}  # Both scripts write this, not the dictionary's 靑.
    full_forms = {form: forms[number.rstrip("'")] for number, form in forms.items()}
    radicals = {
        character: forms[value.partition(".")[0].rstrip("'")]
        for character, value in sources.unihan["kRSUnicode"].items()
    }
    for form, ideograph in sources.equivalents.items():
        if RADICAL_FORM.match(form):
            full_forms[form] = full_forms.setdefault(ideograph, radicals[ideograph])
    for character in NOT_RADICAL_VARIANTS:
        del full_forms[character]
    return radicals | RADICAL_VARIANTS, full_forms | RADICAL_VARIANTS


def _iterate_parts(
    character: str, decompositions: Decompositions, full_forms: Table
) -> Iterator[str]:
    """Yield the parts breadth first, down to radicals and never to single strokes."""

    def get_parts(whole: str) -> list[str]:
        parts = decompositions.get(whole, [])
        # On the right 阝 is 邑, and elsewhere 阜.
        return [*parts[:-1], "邑"] if parts[-1:] == ["阝"] else parts

    queue = deque([] if character in full_forms else get_parts(character))
    while queue:
        part = queue.popleft()
        if part in SINGLE_STROKES or STROKE_SHAPE.match(part):
            continue
        if part in full_forms:
            yield full_forms[part]
        elif part.isdigit():
            queue.extendleft(reversed(get_parts(part)))
        else:
            yield part
            queue.extend(get_parts(part))


def build_components(
    sources: Sources, characters: set[str], decompositions: Decompositions
) -> Table:
    """Return the radical in `sources` and the parts in `decompositions` of all `characters`."""
    radicals, full_forms = build_radicals(sources)
    components = {}
    for character in radicals.keys() & characters:
        radical = radicals[character]
        parts = list(_iterate_parts(character, decompositions, full_forms))
        for form in (radical, HOMOGLYPHS.get(radical)):
            if form in parts:
                parts.remove(form)
                break
        components[character] = "".join([radical, *parts][:MAX_COMPONENTS])
    return _add_equivalents(components, sources.equivalents)


def _convert_tone_mark(syllable: str) -> str:
    """Convert lǜ to lv4. The neutral tone is 5."""
    letters = unicodedata.normalize("NFD", syllable).replace("u\u0308", "v")
    tone = next((tone for tone, mark in enumerate(TONE_MARKS, 1) if mark in letters), 5)
    return re.sub("[^a-z]", "", letters) + str(tone)


def build_readings(sources: Sources) -> Table:
    """Return each character's Mandarin readings in `sources`, separated by commas."""
    readings = {}
    for character in sources.unihan["kMandarin"]:
        values = " ".join(sources.unihan[field].get(character, "") for field in READING_FIELDS)
        # Page numbers and counts separate the syllables.
        syllables = dict.fromkeys(map(_convert_tone_mark, re.findall(r"[^\s\d.,:*()]+", values)))
        readings[character] = ",".join(list(syllables)[:MAX_READINGS])
    return readings


def build_variants(sources: Sources) -> Table:
    """Map each traditional or variant character of `sources` to its canonical form."""
    standard = sources.unihan["kTGH"]  # The mainland's Table of General Standard Characters.
    forms = {
        form: target for form, target in sources.equivalents.items() if not STROKE_SHAPE.match(form)
    }
    for character in sources.unihan["kSimplifiedVariant"]:
        for simplified in sources.get_variants("kSimplifiedVariant", character)[:1]:
            if simplified in standard or character not in standard:
                forms[character] = simplified
    # These fields are symmetric and imprecise, so they only map a rare form to a standard one.
    for field in ("kZVariant", "kSemanticVariant"):
        for character in sorted(sources.unihan[field]):
            if character not in standard and forms.get(character) not in standard:
                variants = sources.get_variants(field, character)
                targets = (forms.get(variant, variant) for variant in variants)
                if target := next((target for target in targets if target in standard), None):
                    forms[character] = target
    forms |= REGIONAL_FORMS
    while chained := {form: forms[target] for form, target in forms.items() if target in forms}:
        forms = {form: target for form, target in (forms | chained).items() if form != target}
    return forms


def compute_difference(table: Table, earlier_table: Table) -> Table:
    """Return the entries that turn `table` into `earlier_table`."""
    return {
        character: earlier_table.get(character, ABSENT)
        for character, _ in table.items() ^ earlier_table.items()
    }


def main() -> None:
    """Build all tables from the source directory on the command line, and write them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="directory of the unpacked source packages")
    parser.add_argument("--output", type=Path, default=DATA_DIRECTORY, help="output directory")
    arguments = parser.parse_args()
    sources = Sources(arguments.sources)
    characters = select_characters(sources)
    decompositions = build_decompositions(sources, characters)
    strokes = build_strokes(sources, characters, decompositions)
    tables = {
        "strokes": strokes,
        "components": build_components(sources, set(strokes), decompositions),
        "readings": build_readings(sources),
        "variants": build_variants(sources),
    }
    for name in ("strokes", "components"):
        tables[f"{name}-unicode-15"] = compute_difference(tables[name], read_unicode_15_table(name))
    for name, table in tables.items():
        write_table(arguments.output, name, table)


if __name__ == "__main__":
    main()
