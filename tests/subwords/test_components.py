import pytest

from cw2vec_fast.subwords.character_tables.components import MAX_COMPONENTS, load_components

COMPONENTS = load_components()


@pytest.mark.parametrize(
    ("characters", "expected_prefix"),
    [
        ("清", "水青"),
        ("他", "人也"),
        ("饭飯", "食反"),
        ("语語", "言吾"),
        ("想", "心相"),
        ("都", "邑者"),
        ("陳", "阜東"),
        ("肝", "肉干"),
        ("明", "日月"),
        ("林", "木木"),
        ("们們", "人門"),
    ],
)
def test_radical_comes_first_and_variants_are_normalized(characters, expected_prefix):
    assert {COMPONENTS[character][:2] for character in characters} == {expected_prefix}


def test_a_radical_is_its_own_only_component():
    assert [COMPONENTS[character] for character in "木马氵⺡"] == ["木", "馬", "水", "水"]


def test_table_covers_the_basic_block_and_extension_a():
    assert all(chr(code) in COMPONENTS for code in [*range(0x3400, 0x4DB6), *range(0x4E00, 0x9FA6)])
    assert {len(parts) for parts in COMPONENTS.values()} == set(range(1, MAX_COMPONENTS + 1))


def test_there_are_214_radicals_and_no_variant_forms():
    assert len({parts[0] for parts in COMPONENTS.values()}) == 214
    assert set("".join(COMPONENTS.values())).isdisjoint("氵亻饣飠扌忄讠钅纟辶阝艹灬犭礻衤刂")


def test_command_shows_each_character(cli):
    assert cli("strokes", "--components", "清明", "A林").stdout == "清明\t水青 日月\nA林\tA 木木\n"
