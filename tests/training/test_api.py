"""The Python interface."""

import inspect
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import SMALL_FLAGS, SMALL_OPTIONS, convert_to_gensim
from synthetic_corpus import generate_sentences

import cw2vec_fast
from cw2vec_fast import Cw2vecError, Model, Vectors, load, train
from cw2vec_fast.config.foreign_names import ATTRIBUTE_EQUIVALENTS, OPTION_EQUIVALENTS
from cw2vec_fast.config.options import OPTIONS


@pytest.fixture(scope="module")
def trained():
    return train(generate_sentences(300), **SMALL_OPTIONS)


def test_token_lists_paths_and_the_command_agree(cli, corpus, tmp_path, trained, capsys):
    cli("train", corpus, "-o", "out.bin", *SMALL_FLAGS)
    line_iterator = (tuple(line) for line in [[], *generate_sentences(300)])
    others = [
        train(source, **SMALL_OPTIONS) for source in (line_iterator, corpus, str(corpus), [corpus])
    ]
    for other in (*others, load(tmp_path / "out.bin")):
        assert (other.words, other.matrix.tobytes()) == (trained.words, trained.matrix.tobytes())
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "format", "expected_type"),
    [
        ("saved", None, Model),
        ("saved.model", None, Model),
        ("saved.bin", "model", Model),
        ("saved.bin", None, Vectors),
        ("saved.txt.gz", None, Vectors),
        ("saved", "text", Vectors),
    ],
)
def test_save_follows_the_name_or_the_format(trained, tmp_path, name, format, expected_type):
    trained.save(tmp_path / name, format)
    loaded = load(tmp_path / name)
    assert type(loaded) is expected_type and loaded.words == trained.words
    np.testing.assert_allclose(loaded.matrix, trained.matrix, atol=1e-6)


def test_to_gensim_gives_the_same_neighbors(trained):
    gensim_neighbors = convert_to_gensim(trained).most_similar("河水", topn=3)
    assert dict(gensim_neighbors) == pytest.approx(dict(trained.neighbors("河水", 3)), abs=1e-5)


def test_training_works_outside_the_main_thread(trained, tmp_path):
    with ThreadPoolExecutor() as pool:
        other = pool.submit(
            train, generate_sentences(300), checkpoint=tmp_path / "state", **SMALL_OPTIONS
        ).result()
    np.testing.assert_array_equal(other.matrix, trained.matrix)


def test_numpy_numbers_are_accepted_as_settings(tmp_path):
    train(
        generate_sentences(50), save_model=tmp_path / "model", dim=np.int64(7), lr=np.float32(0.03)
    )
    assert load(tmp_path / "model").dim == 7


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ([], {}, "empty"),
        ([["水", "火"], "水 火"], {}, "list of tokens"),
        ([[1, 2]], {}, "list of tokens"),
        ([["水", "火"], None], {}, "list of tokens"),
        ([["水", "\udc80"]], {}, "not Unicode text"),
        ([["北京是中国的首都"]], {}, "not segmented into words"),
        ([["水", "火"]], {"size": 5}, "unknown setting: size"),
        ([["水", "火"]], {"dim": 2.5}, "an integer"),
        ([["水", "火"]], {"output": "out", "format": "xml"}, "unknown format"),
    ],
)
def test_bad_arguments_raise_cw2vec_error(corpus, options, message):
    with pytest.raises(Cw2vecError, match=message):
        train(corpus, **{**SMALL_OPTIONS, **options})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 2, "vector_size": 5}, r"vector_size \(use dim\), workers \(use threads\)$"),
        ({"sg": 1}, r'sg \(use model="skipgram"'),
        ({"minCount": 1, "other": 1}, r"minCount \(use min_count\), other$"),
    ],
)
def test_foreign_option_names_are_rejected_with_ours(options, message):
    with pytest.raises(Cw2vecError, match=message):
        train([["never", "read"], None], **options)


def test_every_suggested_equivalent_exists(trained):
    options = {*OPTIONS, *inspect.signature(train).parameters}
    assert not options & OPTION_EQUIVALENTS.keys()
    assert {re.match(r"\w+", text)[0] for text in OPTION_EQUIVALENTS.values()} <= options
    for name, equivalent in ATTRIBUTE_EQUIVALENTS.items():
        with pytest.raises(AttributeError, match=re.escape(f"'{name}'; use {equivalent}")):
            getattr(trained, name)
        assert all(hasattr(trained, ours) for ours in re.findall(r"\.(\w+)", equivalent))
    with pytest.raises(AttributeError, match=r"has no attribute 'other'$"):
        _ = trained.other


@pytest.mark.parametrize("container", [list, tuple, np.array, iter])
def test_indexing_with_several_words_gives_a_matrix(trained, container):
    words = ["河水", "河水水", "老师", "河水"]
    expected = np.stack([trained[word] for word in words])
    np.testing.assert_array_equal(trained[container(words)], expected, strict=True)
    assert trained[container(words[:1])].shape == (1, 12)
    assert trained[container([])].shape == (0, 12)


def test_indexing_rejects_unknown_words_and_integers(trained):
    with pytest.raises(KeyError, match="'无'"):
        Vectors(trained.words, trained.matrix)[["河水", "无"]]
    with pytest.raises(Cw2vecError, match="type int"):
        trained[0]


def test_candidates_limit_the_results(trained):
    candidates = {"老师", "米饭", "absent"}
    rankings = [
        trained.neighbors("河水", candidates=candidates),
        trained.neighbors(trained["河水"], candidates=candidates),
        trained.axis("学生", "面条", candidates=candidates),
    ]
    assert [set(dict(ranking)) for ranking in rankings] == [{"老师", "米饭"}] * 3
    pairs = {word: ranking[0][0] for word, ranking in trained.all_neighbors(candidates=candidates)}
    assert pairs == {"老师": "米饭", "米饭": "老师"}
    with pytest.raises(Cw2vecError, match="mutually exclusive"):
        trained.axis("学生", "面条", ["河水"], candidates=candidates)


def test_every_public_name_exists():
    assert all(getattr(cw2vec_fast, name).__name__ == name for name in cw2vec_fast.__all__)


def test_models_vectors_and_errors_pickle(trained, tmp_path):
    trained.save(tmp_path / "m")
    for model in (trained, load(tmp_path / "m")):
        expected_neighbors = model.neighbors("河水")
        copy = pickle.loads(pickle.dumps(model))
        assert (copy.neighbors("河水"), copy.report) == (expected_neighbors, model.report)
        np.testing.assert_array_equal(copy["河水水"], model["河水水"])
    trained.save(tmp_path / "v.bin")
    plain = pickle.loads(pickle.dumps(load(tmp_path / "v.bin")))
    assert (plain.neighbors("河水"), plain.info()["format"]) == (expected_neighbors, "binary")
    for error in (plain.make_unknown_word_error("无"), cw2vec_fast.StoppedError("stopped")):
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), str(copy)) == (type(error), str(error))


def test_a_model_weights_sentences_by_its_counts(cli, trained, tmp_path):
    sentence = [trained.words[0], trained.words[-1], "河水水", trained.words[0]]
    weights = 3e-4 / (3e-4 + np.array([*trained.counts, 0])[[0, -2, -1, 0]] / trained.counts.sum())
    rows = trained.embed(sentence)
    trained.save(tmp_path / "m")
    for flags, expected in ((["--weights", "counts"], weights), (["--weights", "none"], None)):
        printed = cli("embed", "m", "--sentences", " ".join(sentence), *flags).stdout
        mean = np.average(rows, axis=0, weights=expected)
        np.testing.assert_allclose(np.array(printed.split(), float), mean, atol=1e-5)
    with pytest.raises(Cw2vecError, match="word counts of a saved model"):
        Vectors(trained.words, trained.matrix).embed_sentences([sentence], weights="counts")


def test_the_cw2vec_suffix_selects_the_model_format(cli, corpus, tmp_path):
    cli("train", corpus, "-o", "m.cw2vec.gz", *SMALL_FLAGS)
    cli("export", "m.cw2vec.gz", "-o", "small.cw2vec", "--top", 5)
    full, small = load(tmp_path / "m.cw2vec.gz"), load(tmp_path / "small.cw2vec")
    assert type(small) is Model and small.words == full.words[:5]
    np.testing.assert_array_equal(small["河水水"], full["河水水"])
    cli("export", "small.cw2vec", "-o", "v.csv", "--format", "text")
    with pytest.raises(Cw2vecError, match="plain vectors"):
        load(tmp_path / "v.csv").save(tmp_path / "v.cw2vec")


@pytest.mark.parametrize("name", ["v.csv", "v.ONNX", "v.json.gz"])
def test_an_unsupported_format_is_rejected_before_reading(cli, tmp_path, name):
    with pytest.raises(Cw2vecError, match="does not write"):
        train([["never", "read"], None], tmp_path / name)
    assert "does not write" in cli("export", "absent", "-o", name, fails=True).stderr
