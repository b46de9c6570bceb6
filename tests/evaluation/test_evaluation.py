"""Test set parsing, and scores checked against SciPy, gensim and scikit-learn."""

import itertools
import json

import numpy as np
import pytest
from helpers import PrefixOovVectors, convert_to_gensim
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression

from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.evaluation import evaluate, read_set
from cw2vec_fast.evaluation.entities import compute_entity_f1
from cw2vec_fast.evaluation.similarity import compute_spearman
from cw2vec_fast.evaluation.tagger import build_windows, decode_tags, train_tagger

WORDS = [f"词{index}" for index in range(1300)]
CLASSES = np.arange(len(WORDS)) % 3
NOISE = np.random.default_rng(0).normal(size=(len(WORDS), 8)).astype(np.float32)
# The first three dimensions encode each word's class.
VECTORS = Vectors(WORDS, NOISE + 6 * np.eye(3, 8, dtype=np.float32)[CLASSES])
PAIRS = [("猫", "狗", 7.5), ("2008", "年", 3), ("猫", "年", 0.25)]


@pytest.fixture
def make_set(tmp_path):
    def write_and_read(task, text):
        (tmp_path / task).write_bytes(text.encode())
        return read_set(task, tmp_path / task)

    return write_and_read


def get_parsed_fields(test_set):
    fields = {key: value for key, value in vars(test_set).items() if key != "name"}
    return {
        key: [np.asarray(item).tolist() for item in np.atleast_1d(np.array(value, object))]
        for key, value in fields.items()
    }


def generate_classification_text():
    rng = np.random.default_rng(1)
    return "".join(
        f"类{class_index}\t{' '.join(rng.choice(WORDS[class_index::3], 5))}\n"
        for class_index in [0, 1, 2] * 30
    )


def generate_entity_text():
    tags = ["O", "B-PER", "B-LOC"]
    rows = np.random.default_rng(2).integers(len(WORDS), size=(200, 6))
    return "\n".join(
        "".join(f"{WORDS[index]}\t{tags[CLASSES[index]]}\n" for index in row) for row in rows
    )


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=30))
def test_spearman_agrees_with_scipy_on_ties(pairs):
    first, second = np.array(pairs, float).T
    if len(set(first)) == 1 or len(set(second)) == 1:
        assert compute_spearman(first, second) is None
    else:
        assert compute_spearman(first, second) == pytest.approx(
            100 * spearmanr(first, second)[0], abs=1e-9
        )


def test_files_are_compared_on_shared_pairs(make_set):
    rows = [(WORDS[n], WORDS[n + 1], n % 7) for n in range(60)] + [("新词1", "词2", 3)]
    pairs = make_set("similarity", "".join("{} {} {}\n".format(*row) for row in rows))
    result = evaluate([VECTORS, Vectors(WORDS[:41], NOISE[:41])], pairs)
    assert (result.total, result.covered, result.shared) == (61, [60, 40], 40)
    keyed_vectors = convert_to_gensim(VECTORS)
    rho = spearmanr(
        [row[2] for row in rows[:40]], [keyed_vectors.similarity(*row[:2]) for row in rows[:40]]
    )
    assert result.scores[0].values[0] == pytest.approx(100 * rho[0])
    model = PrefixOovVectors(WORDS, NOISE)
    assert [evaluate([model], pairs, unseen).shared for unseen in (False, True)] == [60, 61]


@pytest.mark.filterwarnings("ignore:Call to deprecated")
def test_analogy_accuracy_agrees_with_gensim_by_section(make_set):
    keyed_vectors = convert_to_gensim(Vectors(WORDS, NOISE))
    solvers = {"3CosAdd": keyed_vectors.most_similar, "3CosMul": keyed_vectors.most_similar_cosmul}
    rng = np.random.default_rng(3)
    text, is_correct = "", {}
    for section in ("甲", "乙"):
        text += f": {section}\n词0 词1 词2 无\n"
        for _ in range(300):
            a, b, c = (WORDS[row] for row in rng.choice(len(WORDS), 3, replace=False))
            answer = keyed_vectors.most_similar([b, c], [a])[rng.integers(2)][0]
            text += f"{a} {b} {c} {answer}\n"
            for (metric, solve), section_key in itertools.product(solvers.items(), (section, None)):
                is_correct.setdefault((metric, section_key), []).append(
                    solve([b, c], [a])[0][0] == answer
                )
    result = evaluate([Vectors(WORDS, NOISE)], make_set("analogy", text))
    assert (result.total, result.shared) == (602, 600)
    actual = {(score.metric, score.section): score.values[0] for score in result.scores}
    assert actual == pytest.approx(
        {key: 100 * np.mean(outcomes) for key, outcomes in is_correct.items()}
    )


def test_oov_word_can_be_an_analogy_query_but_not_its_answer(make_set):
    questions = make_set("analogy", "新词1 词2 词3 词4\n词1 词2 词3 新词4\n")
    assert evaluate([PrefixOovVectors(WORDS, NOISE)], questions, unseen=True).shared == 1


@pytest.mark.parametrize(
    ("task", "generate_text"),
    [("classify", generate_classification_text), ("entities", generate_entity_text)],
)
def test_classifier_scores_depend_on_signal_and_not_on_scale(make_set, task, generate_text):
    files = [VECTORS, Vectors(WORDS, VECTORS.matrix / 1024), Vectors(WORDS, NOISE)]
    signal, scaled, noise = evaluate(files, make_set(task, generate_text())).scores[0].values
    assert signal == pytest.approx(scaled)
    assert signal > 95
    assert noise < 65


def test_runs_average_consecutive_seeds(make_set):
    documents, files = make_set("classify", generate_classification_text()), [Vectors(WORDS, NOISE)]
    single_run_scores = [
        evaluate(files, documents, seed=seed).scores[0].values[0] for seed in (5, 6, 7)
    ]
    (score,) = evaluate(files, documents, seed=5, runs=3).scores
    assert score.values == pytest.approx([np.mean(single_run_scores)])
    assert score.spreads == pytest.approx([np.std(single_run_scores, ddof=1)])
    assert score.spreads[0] > 0


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("similarity", "词1 词2 3\n"),
        ("analogy", "词5 词6 词7 词8\n"),
        ("classify", generate_classification_text()),
        ("entities", generate_entity_text()),
    ],
    ids=lambda value: value[:10],
)
def test_no_shared_items_gives_no_score(make_set, task, text):
    result = evaluate([VECTORS, Vectors(["无"], NOISE[:1])], make_set(task, text))
    assert result.covered == [result.total, 0]
    assert result.scores[0].values == [None, None]


def test_tagger_converges_to_the_softmax_regression_optimum():
    rng = np.random.default_rng(4)
    contexts = rng.integers(50, size=(600, 2))
    inputs = NOISE[contexts].reshape(len(contexts), -1)
    tags = (inputs[:, [0, 5, 11]] + rng.gumbel(size=(600, 3))).argmax(axis=1)
    exp_logits = np.exp(train_tagger(NOISE, contexts, tags, 3, seed=1)(contexts))
    expected = LogisticRegression(alpha=1e-6, tol=1e-6).fit(inputs, tags).predict_proba(inputs)
    np.testing.assert_allclose(
        exp_logits / exp_logits.sum(axis=1, keepdims=True), expected, atol=0.03
    )


def test_windows_are_padded_at_sentence_boundaries():
    actual = build_windows(np.array([1, 2, 3]), np.array([0, 0, 1]), padding=9)
    assert actual.tolist() == [[9, 9, 1, 2, 9], [9, 1, 2, 9, 9], [9, 9, 3, 9, 9]]


@given(st.lists(st.integers(1, 4), min_size=1, max_size=4), st.integers(0, 1000))
def test_viterbi_agrees_with_exhaustive_search(lengths, seed):
    rng = np.random.default_rng(seed)
    scores = [rng.normal(size=(length, 5)).astype(np.float32) for length in lengths]
    expected = []
    for sentence_scores in scores:
        valid_sequences = [
            tags
            for tags in itertools.product(range(5), repeat=len(sentence_scores))
            if all(b not in (2, 4) or a in (b - 1, b) for a, b in itertools.pairwise((0, *tags)))
        ]
        expected += max(
            valid_sequences,
            key=lambda tags: sentence_scores[range(len(sentence_scores)), tags].sum(),
        )
    is_sentence_start = np.concatenate([np.arange(length) == 0 for length in lengths])
    assert decode_tags(np.concatenate(scores), is_sentence_start).tolist() == expected


def test_f1_requires_matching_span_and_type():
    expected, predicted = np.array([[1, 2, 0, 3, 1, 1, 0], [1, 0, 0, 1, 1, 1, 3]])
    precision, recall = 2 / 5, 2 / 4
    assert compute_entity_f1(expected, predicted) == pytest.approx(
        200 / (1 / precision + 1 / recall)
    )


@given(
    st.sampled_from(["\t", " ", "   ", ",", ", ", ";", "|", "，", "\u3000"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["", "\ufeff", "# 注\n", "相似词表\n\n"]),
    st.sampled_from(["a b score", "id a b score", "a b pos score", "a b score sd", "score a b"]),
    st.sampled_from(["{}", '"{}"']),
    st.booleans(),
)
def test_similarity_set_accepts_common_table_formats(
    tmp_path_factory, separator, line_ending, prefix, columns, cell_format, header
):
    rows = [dict(id=n, a=a, b=b, pos="N", score=s, sd=0.5) for n, (a, b, s) in enumerate(PAIRS)]
    rows = [{name: name for name in rows[0]}] * header + rows
    lines = [
        separator.join(cell_format.format(row[name]) for name in columns.split()) for row in rows
    ]
    path = tmp_path_factory.mktemp("set") / "pairs"
    path.write_bytes((prefix + line_ending.join(lines)).encode())
    test_set = read_set("similarity", path)
    pairs = zip(test_set.pairs, test_set.ratings, strict=True)
    assert [(test_set.words[a], test_set.words[b], score) for (a, b), score in pairs] == PAIRS


@pytest.mark.parametrize(
    ("task", "canonical_text", "variants"),
    [
        (
            "similarity",
            "猫\t狗\t7.5\n山\t水\t2\n",
            [
                "猫;狗;7,5\n;;\n山;水;2;;\n",
                "猫\t狗\t7.5\n山 水 ２\n",
                "Word 1,Word 2,1,Human (mean)\n猫,狗,9,7.5\n山,水,1,2\n",
            ],
        ),
        (
            "analogy",
            ": 家\n男 女 父 母\n一 二 三 四\n",
            [
                "：家,,,\r\n男,女,父,母,注\r\n\r\n一,二,三,四,注\r\n",
                "d\tsection\ta\tb\tc\n母\t家\t男\t女\t父\n四\t家\t一\t二\t三\n",
                ": 家\n1 男 女 父 母\n2 一 二 三 四\n",
            ],
        ),
        (
            "classify",
            "甲\t山 水\n甲\t山\n乙\t猫 狗\n乙\t狗 猫 山\n",
            [
                "__label__甲 山 水\n__label__甲 山\n__label__乙 猫 狗\n__label__乙 狗 猫 山\n",
                'text,label\n"山 水",甲\n山,甲\n\n猫 狗,乙\n狗 猫 山,乙\n',
                "山 水\t0\n山\t0\n猫 狗\t1\n狗 猫 山\t1\n",
                "id;栏目;稿件;日期\n1;甲;山 水;3\n2;甲;山;4\n3;乙;猫 狗;5\n4;乙;狗 猫 山;6\n",
            ],
        ),
        (
            "entities",
            '江\tB-PER\n泽民\tI-PER\n,\tO\n\n"\tO\n#\tO\n北京\tB-LOC\n',
            [
                '-DOCSTART- O\n\n江 n I-PER\n泽民 n I-PER\n, w O\n\n\n" w O\n# w O\n北京 n I-LOC',
                'word,tag\n江,B-PER\n泽民,E-PER\n",",O\n,\n"""",O\n#,O\n北京,S-LOC\n',
                '1\t江\tB-PER\n2\t泽民\tI-PER\n3\t,\tO\n\n1\t"\tO\n2\t#\tO\n3\t北京\tB-LOC\n',
            ],
        ),
        (
            "synonyms",
            "人类 生人 全人类\n每人 各人\n",
            [
                "人类,生人,全人类\r\n,,\r\n每人,各人,\r\n",
                "Aa01A02= 人类 生人 全人类\nAa01A04# 山 水\nAa01A05@ 猫\nAa01A06= 每人 各人\n",
                "1\t人类、生人、全人类\n2\t每人、各人\n",
            ],
        ),
        (
            "typos",
            "己经 已经\n在见 再见\n",
            ["正确,错词,次数\n已经,己经,3\n再见,在见,1\n", "1;己经;已经\n\n2;在见;再见\n"],
        ),
        (
            "sentences",
            "猫 ， 狗\t山 水\t4\n山\t猫 狗\t1.5\n",
            [
                'sentence1,sentence2,score\n"猫 ， 狗",山 水,4\n山,猫 狗,1.5\n',
                "4\t猫 ， 狗\t山 水\n1.5\t山\t猫 狗\n",
            ],
        ),
    ],
    ids=["similarity", "analogy", "classify", "entities", "synonyms", "typos", "sentences"],
)
def test_equivalent_formats_parse_identically(make_set, task, canonical_text, variants):
    expected = get_parsed_fields(make_set(task, canonical_text))
    for variant in variants:
        assert get_parsed_fields(make_set(task, variant)) == expected, variant


def test_punctuation_in_segmented_text_is_not_a_delimiter(make_set):
    text = "甲 山 ， 水\n甲 水 ， 山 ， 水\n乙 猫 ， 狗\n乙 狗 ， 猫\n"
    documents = make_set("classify", text)
    assert documents.classes.tolist() == [0, 0, 1, 1]
    assert documents.words == ["山", "，", "水", "猫", "狗"]


@pytest.mark.parametrize(
    ("task", "text", "message"),
    [
        ("similarity", "\n", "contains no items"),
        ("similarity", "猫\t狗\tn/a\n山\t水\t2\n", "line 1: expected two words and a score"),
        ("similarity", "猫\t狗\t1\n山\t水\n", "line 2: expected two words and a score"),
        ("analogy", "男 女 父 母\n山 水 猫\n", "line 2: expected four words"),
        ("sentences", "猫 狗\t山 水\t1\n猫 有 4 条 腿\t水\n", "line 2: expected two sentences"),
        ("synonyms", "猫\n狗\n", "no row has two words"),
        ("typos", "己经 已经\n在见\n", "line 2: expected a mistyped word"),
        ("analogy", "a,b,c,d\n", "no question follows"),
        ("classify", "甲\t山 水\n甲\t水\n", "has 1 labels"),
        ("classify", "甲\t山 水\n甲\t水\n乙\t猫 狗\n", "line 3: no other row has the label '乙'"),
        ("entities", "江\tB-PER\n泽民\t人名\n", "line 2: expected a word and a tag"),
        ("entities", "江\tB-PER\n泽民\tI-PER\n", "one sentence"),
        ("entities", "山\tO\n\n水\tO\n", "0 entity types"),
    ],
)
def test_invalid_sets_are_rejected(make_set, task, text, message):
    with pytest.raises(Cw2vecError, match=message):
        make_set(task, text)


@pytest.mark.parametrize(
    "task", "similarity analogy synonyms typos sentences axes classify entities".split()
)
@pytest.mark.filterwarnings("ignore:.*skipped as a title")
@given(st.text('猫狗山OB1.:#\t\t,  \n\n"', max_size=40))
def test_arbitrary_text_is_parsed_or_rejected_with_one_line(tmp_path_factory, task, text):
    path = tmp_path_factory.mktemp("set") / "any"
    path.write_text(text, "utf-8")
    try:
        assert read_set(task, path).words
    except Cw2vecError as error:
        assert "\n" not in str(error)


def test_evaluate_command_prints_summary_details_and_json(cli, tmp_path):
    VECTORS.save(tmp_path / "a.bin")
    Vectors(WORDS[:4], NOISE[:4]).save(tmp_path / "b.txt.gz")
    (tmp_path / "pairs").write_text("词0 词3 9\n词0 词1 1\n词0 词9 5\n", "gb18030")
    arguments = ["evaluate", "a.bin", "b.txt.gz", "--similarity", "pairs"]
    assert "--encoding" in cli(*arguments, fails=True).stderr
    summary = cli(*arguments, "--encoding", "gb18030")
    assert summary.stdout.startswith("file\tpairs\na.bin\t100.00\nb.txt.gz\t")
    assert summary.stderr == "cw2vec: similarity pairs: scored on 2 of 3 pairs\n"
    details = cli(*arguments, "--encoding", "gb18030", "--details").stdout.splitlines()
    assert details[1].split("\t") == ["pairs", "all", "3", "covered", "3", "2"]
    assert details[2].split("\t")[:5] == ["pairs", "all", "2", "spearman", "100.00"]
    report = json.loads(cli(*arguments, "--encoding", "gb18030", "--json").stdout)
    assert report["files"] == ["a.bin", "b.txt.gz"]
    assert report["results"][0]["scores"][0]["values"][0] == pytest.approx(100)
    assert "--similarity" in cli("evaluate", "a.bin", fails=True).stderr
