"""fastText models. The stored models and their expected vectors come from fastText 0.9.3."""

import gzip
import json
import pickle
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from helpers import SMALL_OPTIONS, import_gensim
from hypothesis import given
from hypothesis import strategies as st
from synthetic_corpus import TOPICS, generate_sentences, get_topic_index

from cw2vec_fast import Cw2vecError, Vectors, load, train
from cw2vec_fast.embeddings.fasttext import file
from cw2vec_fast.errors import Cw2vecWarning

STORED = Path(__file__).parents[1] / "stored"
MODEL = STORED / "skipgram.fasttext"
EXPECTED = json.loads((STORED / "fasttext.json").read_text(encoding="utf-8"))


def assert_matches_fasttext(vectors, words=tuple(EXPECTED)):
    np.testing.assert_allclose(vectors.embed(words), [EXPECTED[word] for word in words], atol=1e-6)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("fasttext")


@pytest.fixture(scope="module")
def gensim_models(directory):
    model = import_gensim().FastText(
        generate_sentences(50), vector_size=7, min_n=1, max_n=3, bucket=500, workers=1
    )
    import_gensim().fasttext.save_facebook_model(model, str(directory / "gensim.bin"))
    return model.wv, load(directory / "gensim.bin")


def test_known_and_oov_vectors_match_fasttext(simd_kernel):
    model = load(MODEL)
    assert "</s>" in model and "河流" not in model
    assert_matches_fasttext(model)
    assert_matches_fasttext(pickle.loads(pickle.dumps(model)))
    np.testing.assert_array_equal(model.matrix, model.embed(model.words))


@given(word=st.text(min_size=1, max_size=9))
def test_any_word_hashes_as_in_gensim(gensim_models, word):
    reference, loaded = gensim_models
    np.testing.assert_allclose(loaded[word], reference[word], atol=1e-6)


def test_a_model_without_ngrams_has_only_its_words(tmp_path):
    model = import_gensim().FastText(
        generate_sentences(50), vector_size=4, max_n=0, bucket=0, workers=1
    )
    import_gensim().fasttext.save_facebook_model(model, str(tmp_path / "m.bin"))
    vectors, found = load(tmp_path / "m.bin").lookup(["河水", "河流"])
    np.testing.assert_array_equal(vectors[0], model.wv["河水"])
    assert found.tolist() == [True, False]


@pytest.mark.parametrize("limit", [None, 3])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_plain_and_compressed_files_load_in_small_chunks(tmp_path, monkeypatch, compress, limit):
    monkeypatch.setattr(file, "CHUNK_BYTES", 41)
    (tmp_path / "m").write_bytes(compress(MODEL.read_bytes()))
    model = load(tmp_path / "m", limit=limit)
    assert model.words == list(EXPECTED)[: limit or 16]
    assert_matches_fasttext(model, [*model.words, "河流"])


def test_the_commands_read_a_model_from_a_pipe(cli):
    word, *values = cli("embed", "-", "河流", stdin=MODEL.read_bytes()).stdout.split()
    np.testing.assert_allclose(list(map(float, values)), EXPECTED[word], atol=1e-6)


@pytest.mark.parametrize(
    ("stem", "kind"), [("supervised", "supervised"), ("quantised", "quantized")]
)
def test_a_classifier_is_identified(cli, stem, kind):
    failure = cli("neighbors", STORED / f"{stem}.fasttext", "a", fails=True)
    assert f"is a {kind} fastText model" in failure.stderr


@given(
    size=st.integers(4, MODEL.stat().st_size - 1), compress=st.sampled_from([bytes, gzip.compress])
)
def test_a_truncated_file_is_reported(directory, size, compress):
    (directory / "truncated").write_bytes(compress(MODEL.read_bytes()[:size]))
    with pytest.raises(Cw2vecError, match="truncated"):
        load(directory / "truncated")


@pytest.mark.parametrize("value", [0, 0x7F, 0xFF])
def test_any_damaged_byte_before_the_rows_gives_vectors_or_a_cw2vec_error(tmp_path, value):
    original = MODEL.read_bytes()
    for offset in range(4, 400):
        path = tmp_path / str(offset)
        path.write_bytes(original[:offset] + bytes([value]) + original[offset + 1 :])
        with suppress(Cw2vecError), np.errstate(all="ignore"):
            assert load(path).lookup(["河水", "河流"])[0].shape == (2, 5)


def test_an_undecodable_word_affects_no_other(tmp_path):
    (tmp_path / "m").write_bytes(MODEL.read_bytes().replace(b"GDP\0", b"G\xedP\0"))
    model = load(tmp_path / "m")
    assert "G\ufffdP" in model
    assert_matches_fasttext(model, ["河水", "河流"])
    with pytest.raises(Cw2vecError, match="not ascii text"):
        load(MODEL, encoding="ascii")


def encode_legacy_model(data):
    """Remove the magic number, the version, the pruned index size and both quantization flags."""
    dim, (word_count,) = struct.unpack_from("<i", data, 8)[0], struct.unpack_from("<i", data, 68)
    input_flag_offset = 92
    for _ in range(word_count):
        input_flag_offset = data.index(0, input_flag_offset) + 10
    output_flag_offset = len(data) - 4 * word_count * dim - 17
    return (
        data[8:84]
        + data[92:input_flag_offset]
        + data[input_flag_offset + 1 : output_flag_offset]
        + data[output_flag_offset + 1 :]
    )


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_the_legacy_format_gives_the_same_vectors_as_in_gensim(tmp_path, compress):
    data = encode_legacy_model(MODEL.read_bytes())
    (tmp_path / "plain").write_bytes(data)
    reference = import_gensim().fasttext.load_facebook_vectors(str(tmp_path / "plain"))
    (tmp_path / "m").write_bytes(compress(data))
    model = load(tmp_path / "m")
    assert_matches_fasttext(model)
    np.testing.assert_allclose(model["河流"], reference["河流"], atol=1e-6)
    (tmp_path / "m").write_bytes(compress(data[:-1]))
    with pytest.raises(Cw2vecError, match="truncated"):
        load(tmp_path / "m")


@pytest.mark.parametrize("mode", [1, 2])
def test_a_floret_model_is_identified(tmp_path, mode):
    data = MODEL.read_bytes()
    (tmp_path / "m").write_bytes(data[:52] + struct.pack("<2i", mode, 1) + data[52:])
    with pytest.raises(Cw2vecError, match="is a floret model"):
        load(tmp_path / "m")


def test_export_to_fasttext_preserves_oov_vectors(cli, tmp_path):
    cli("export", MODEL, "-o", "top.fasttext", "--top", 4)
    assert_matches_fasttext(load(tmp_path / "top.fasttext"), [*list(EXPECTED)[:4], "河流"])


def test_gensim_reads_exported_rows_and_composes_oov_words(cli, tmp_path):
    model = train(generate_sentences(1000), **{**SMALL_OPTIONS, "epochs": 10})
    model.save(tmp_path / "m.cw2vec")
    cli("export", "m.cw2vec", "-o", "m.bin", "--format", "fasttext")
    reference = import_gensim().fasttext.load_facebook_model(str(tmp_path / "m.bin")).wv
    assert reference.index_to_key == model.words
    assert [reference.get_vecattr(word, "count") for word in model] == model.counts.tolist()
    np.testing.assert_allclose(reference.vectors, model.matrix, atol=1e-5)
    for index, topic in enumerate(TOPICS):
        assert get_topic_index(reference.most_similar(topic[0][0] + topic[1][1])[0][0]) == index


@pytest.mark.parametrize(
    ("words", "expected_words"),
    [(["a"], ["a"]), (["", "河", "b"], ["", "河", "b"]), (["a\0b", "c", "c"], ["a_b", "c"])],
)
@pytest.mark.parametrize("scale", [0, 1e-6, 1e6])
def test_export_accepts_special_words_and_any_scale(
    tmp_path, recwarn, words, expected_words, scale
):
    matrix = scale * np.random.default_rng(0).normal(size=(len(words), 3)).astype(np.float32)
    Vectors(words, matrix).save(tmp_path / "m.fasttext")
    reference = import_gensim().fasttext.load_facebook_vectors(str(tmp_path / "m.fasttext"))
    assert reference.index_to_key == expected_words
    np.testing.assert_allclose(reference.vectors, matrix[: len(expected_words)], atol=1e-5 * scale)
    assert [warning.category for warning in recwarn] == [Cw2vecWarning] * (words != expected_words)
