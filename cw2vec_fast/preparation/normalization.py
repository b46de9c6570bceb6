"""Replace characters that have a standard equivalent, and remove invisible ones."""

import re
import unicodedata

# The Equivalent_Unified_Ideograph property of U+2E80 to U+2EF3 (CJK Radicals Supplement), from
# Unicode's EquivalentUnifiedIdeograph.txt; see licenses/unicode.txt. NFKC maps only two of them.
_SUPPLEMENT_IDEOGRAPHS = (
    "⺀厂乛乚乙亻冂𠘨刀刂卜㔾小小兀尣尢𡯂巳幺彑𫜹忄心扌攵⺚旡日月歺母民氵氺灬爫爫丬牛犭王𤴔目示礻"
    "𥫗糹纟罓罒㓁冗𦉫羊𦍌𦍋耂肀聿肉𦥑艹艹艹虎衤覀西见角𧢲讠贝𧾷车辶辶辶邑钅長镸长门𨸏阝雨青韦页风飞"
    "食𩙿飠饣𩠐马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟"
)
# Text extracted from a PDF has radicals in place of ideographs, and Latin ligatures.
_COMPATIBILITY_CODES = [*range(0x2F00, 0x2FD6), *range(0xFB00, 0xFB07), *range(0xFF01, 0xFF5F)]
_REPLACEMENTS = {
    **dict(enumerate(_SUPPLEMENT_IDEOGRAPHS, 0x2E80)),
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in _COMPATIBILITY_CODES},
    **dict.fromkeys([*range(0x20), 0x7F, *range(0xD800, 0xE000)], " "),
    # Invisible characters that occur inside words, and variation selectors of ideographs.
    **dict.fromkeys([0xAD, 0x200B, 0x2060, 0xFEFF, *range(0xFE00, 0xFE03)], ""),
    **dict.fromkeys(range(0xE0100, 0xE01F0), ""),
}
_NONSTANDARD_RUN = re.compile(
    "[\0-\b\x0e-\x1f\x7f\xad\u200b\u2060\u2e80-\u2fd5\ud800-\udfff\ufb00-\ufb06\ufe00-\ufe02\ufeff"
    "％．０-９Ａ-Ｚａ-ｚ\U000e0100-\U000e01ef][％．０-９Ａ-Ｚａ-ｚ]*"
)


def normalize_characters(text: str) -> str:
    """Return `text` in NFC, with ASCII letters and digits and with ideographs for radicals."""
    replaced = _NONSTANDARD_RUN.sub(lambda run: run[0].translate(_REPLACEMENTS), text)
    return unicodedata.normalize("NFC", replaced)
