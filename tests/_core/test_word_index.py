from hypothesis import given
from hypothesis import strategies as st

from cw2vec_fast._core.word_index import WordIndex

WORDS = st.lists(st.text("水a\0 ", max_size=3), max_size=70)


@given(WORDS, WORDS)
def test_indices_match_list_index(words, queries):
    index = WordIndex(words)
    expected = [words.index(word) if word in words else -1 for word in queries]
    assert index.get_indices(queries).tolist() == expected
    assert [word in index for word in queries] == [word in words for word in queries]
    assert index.duplicate_rows == [row for row, word in enumerate(words) if word in words[:row]]
