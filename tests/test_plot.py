"""Projection, label rendering and argument validation of plots."""

import numpy as np
import pytest
from matplotlib import font_manager, image
from scipy.spatial.distance import pdist

from cw2vec_fast import train
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.io.fonts import select_font
from cw2vec_fast.plot import plot, project_to_plane

MATRIX = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)
CHINESE_VECTORS = Vectors(["水", "河", "猫", "狗"], MATRIX)


@pytest.fixture
def cjk_font():
    try:
        return select_font("".join(CHINESE_VECTORS.words))
    except Cw2vecError:
        pytest.skip("no CJK font is installed")


def test_projection_preserves_cosine_distances_of_three_points():
    matrix = np.eye(3, dtype=np.float32) + np.float32([[0, 0.2, 0], [0, 0, 0], [0.1, 0, 0]])
    np.testing.assert_allclose(pdist(project_to_plane(matrix)), pdist(matrix, "cosine"), atol=1e-4)


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_labels_are_drawn_as_glyphs(tmp_path, cjk_font):
    # If the glyphs were missing, both images would show the same placeholder box.
    for name, word in (("a.png", "水"), ("b.png", "猫")):
        plot(Vectors([word], MATRIX[:1]), [word], tmp_path / name)
    assert not np.array_equal(image.imread(tmp_path / "a.png"), image.imread(tmp_path / "b.png"))


def test_labels_are_not_parsed_as_mathtext(tmp_path):
    plot(Vectors([r"$\nothing{$", "_a"], MATRIX[:2]), ["_a"], tmp_path / "map.svg")
    assert r"$\nothing{$" in (tmp_path / "map.svg").read_text()


def test_missing_cjk_font_error_suggests_a_package(tmp_path, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.raises(Cw2vecError, match="fonts-noto-cjk"):
        plot(CHINESE_VECTORS, ["水"], tmp_path / "map.png")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "name", "options", "message"),
    [
        (["无"], "map.png", {}, "no vector for '无'"),
        (["水"], "map.txt", {}, r"\.png"),
        (["水"], "map.png", {"k": 500}, "1 to 500 words"),
        (["水"], "map.png", {"font": __file__}, "cannot read the font"),
        (["水"], "map.png", {"font": font_manager.findfont("DejaVu Sans")}, "lacks '水"),
    ],
)
def test_invalid_arguments_are_rejected(tmp_path, words, name, options, message):
    with pytest.raises(Cw2vecError, match=message):
        plot(CHINESE_VECTORS, words, tmp_path / name, **options)


def test_plot_command_writes_pdf(cli, tmp_path, cjk_font):
    CHINESE_VECTORS.save(tmp_path / "v.txt")
    cli("plot", "v.txt", "水", "猫", "-k", 1, "-o", "map.pdf", "--font", cjk_font)
    assert (tmp_path / "map.pdf").read_bytes().startswith(b"%PDF")


def test_quiet_suppresses_oov_reports(cli, corpus, tmp_path, cjk_font):
    word = train(corpus, tmp_path / "m.cw2vec", dim=8, epochs=1).words[0] * 2
    command = ("plot", "m.cw2vec", word, "-k", 0, "-o", "map.png", "--font", cjk_font)
    assert "is composed" in cli(*command).stderr
    assert cli(*command, "--quiet").stderr == ""
