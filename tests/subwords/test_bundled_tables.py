"""The bundled tables cover the standard characters, and reproduce their earlier version."""

import zlib

import pytest

from cw2vec_fast.subwords.character_tables.bundled import read_table, read_unicode_15_table

STROKES, COMPONENTS = read_table("strokes"), read_table("components")
# The characters of Unihan's kTGH field that are in Extension E.
EXTENSION_E_STANDARD = (
    "𫢸𫫇𫭟𫭢𫭼𫮃𫰛𫵷𫶇𫷷𫸩𬀩𬀪𬂩𬃊𬇕𬇙𬇹𬉼𬊈𬊤𬌗𬍛𬍡𬍤𬒈𬒔𬒗𬕂𬘓𬘘𬘡𬘩𬘫𬘬𬘭"
    "𬘯𬙂𬙊𬙋𬜬𬜯𬞟𬟁𬟽𬣙𬣞𬣡𬣳𬤇𬤊𬤝𬨂𬨎𬩽𬪩𬬩𬬭𬬮𬬱𬬸𬬹𬬻𬬿𬭁𬭊𬭎𬭚𬭛𬭤𬭩𬭬"
    "𬭯𬭳𬭶𬭸𬭼𬮱𬮿𬯀𬯎𬱖𬱟𬳵𬳶𬳽𬳿𬴂𬴃𬴊𬶋𬶍𬶏𬶐𬶟𬶠𬶨𬶭𬶮𬷕𬸘𬸚𬸣𬸦𬸪𬹼𬺈𬺓"
)


def test_standard_characters_of_extension_e_have_strokes_and_parts():
    assert len(set(EXTENSION_E_STANDARD)) == 108
    for character in EXTENSION_E_STANDARD:
        assert len(STROKES[character]) >= 5 and len(COMPONENTS[character]) >= 2


@pytest.mark.parametrize(
    ("character", "parts", "expected_components"),
    [
        ("𬀩", "日韦", "日韋"),
        ("𬇙", "氵贝", "水貝"),
        ("𬒔", "石肯", "石肯止月"),  # Rime lists Taiwan's sequence last.
        ("𬩽", "寻阝", "邑寻彐寸"),
        ("坰", "土冋", "土冋冂口"),  # fcitx lists one stroke too many.
    ],
)
def test_character_has_the_mainland_strokes_of_its_parts(character, parts, expected_components):
    assert STROKES[character] == "".join(STROKES[part] for part in parts)
    assert COMPONENTS[character] == expected_components


@pytest.mark.parametrize("configuration", ["t2s", "tw2s", "hk2s", "s2tw"])
def test_script_conversion_yields_only_covered_characters(configuration):
    converter = pytest.importorskip("opencc").OpenCC(configuration)
    converted = set(converter.convert("\n".join(COMPONENTS)).split())
    assert converted <= STROKES.keys() and converted <= COMPONENTS.keys()


def test_canonical_forms_of_covered_characters_are_covered():
    variants = read_table("variants")
    assert {variants[form] for form in variants.keys() & COMPONENTS.keys()} <= STROKES.keys()


@pytest.mark.parametrize(
    ("name", "expected_checksum"), [("strokes", 3988579260), ("components", 2215429296)]
)
def test_unicode_15_table_is_the_released_one(name, expected_checksum):
    entries = map("".join, sorted(read_unicode_15_table(name).items()))
    assert zlib.crc32(" ".join(entries).encode()) == expected_checksum
