"""Plot words and their neighbors in two dimensions, or words' scores on an axis."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cw2vec_fast.embeddings.cosines import normalize_rows
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError, require_extra
from cw2vec_fast.io.display import escape_for_terminal
from cw2vec_fast.io.fonts import select_font
from cw2vec_fast.io.inputs import STANDARD_STREAM, PathLike
from cw2vec_fast.io.outputs import open_atomic_output
from cw2vec_fast.runtime.arrays import Float32Array

with require_extra("plot"):
    from matplotlib import font_manager, style
    from matplotlib.axes import Axes
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from matplotlib.text import Annotation

MAX_POINTS = 500
IMAGE_FORMATS = ("png", "svg", "pdf")

_MAX_LABEL_LENGTH = 20
_LAYOUT_ITERATIONS = 200
# Candidate offsets from a point, in units of half the label's size, in order of preference.
_LABEL_OFFSETS = [
    (0, 1),
    (0, -1),
    (1, 0),
    (-1, 0),
    (1, 1),
    (-1, 1),
    (1, -1),
    (-1, -1),
    (0, 3),
    (0, -3),
]


def get_image_format(path: PathLike) -> str:
    """Return the image format for the suffix of `path`. Standard output is PNG.

    Raises:
        Cw2vecError: The suffix is not one of `IMAGE_FORMATS`.
    """
    image_format = "png" if path == STANDARD_STREAM else Path(path).suffix[1:].lower()
    if image_format not in IMAGE_FORMATS:
        raise Cw2vecError(f"the image path must end in .png, .svg or .pdf, got {path}")
    return image_format


def check_plot_arguments(words: Sequence[str], path: PathLike, k: int) -> None:
    """Validate the arguments `words`, `path` and `k` of `plot`.

    Raises:
        Cw2vecError: The suffix is unsupported, or the point count is not 1 to `MAX_POINTS`.
    """
    get_image_format(path)
    point_count = len(set(words)) * (k + 1)
    if not 1 <= point_count <= MAX_POINTS:
        raise Cw2vecError(
            f"a plot must have 1 to {MAX_POINTS} words including neighbors, "
            f"got {point_count:,} with k={k}"
        )


def plot(
    vectors: Vectors,
    words: Sequence[str],
    path: PathLike,
    k: int = 10,
    font: PathLike | None = None,
) -> None:
    """Write a scatter plot in which each word and its nearest neighbors share a color.

    Args:
        vectors: The vectors to query.
        words: The query words.
        path: A .png, .svg or .pdf file, or "-" for PNG on standard output.
        k: The number of neighbors per word.
        font: A font file; by default, an installed font that supports the labels.

    Raises:
        Cw2vecError: `check_plot_arguments` fails, a word has no vector, the font lacks a
            character, or `path` cannot be written.
    """
    check_plot_arguments(words, path, k)
    groups = {word: group for group, word in enumerate(dict.fromkeys(words))}
    query_words = list(groups)
    for word in query_words if k else []:
        for neighbor, _ in vectors.neighbors(word, k):
            groups.setdefault(neighbor, groups[word])
    points = project_to_plane(vectors.embed(list(groups)))
    labels = list(map(_format_label, groups))
    font_path = select_font("".join(labels), font)
    with style.context("default"):  # A user-defined style could render the labels with TeX.
        height = max(7, len(labels) ** 0.5)
        figure = Figure(figsize=(1.25 * height, height), dpi=150)
        FigureCanvasAgg(figure)
        axes = figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[])
        axes.margins(0.1)
        colors = [f"C{group}" for group in groups.values()]
        sizes = [16 if index < len(query_words) else 10 for index in range(len(labels))]
        axes.scatter(points[:, 0], points[:, 1], c=colors, s=[size**2 / 6 for size in sizes])
        axes.autoscale_view()
        annotations = [
            axes.annotate(
                label,
                point,
                xytext=(0, 0),
                textcoords="offset pixels",
                ha="center",
                va="center",
                color=color,
                fontproperties=font_manager.FontProperties(fname=font_path, size=size),
                parse_math=False,
            )
            for label, point, color, size in zip(labels, points, colors, sizes, strict=True)
        ]
        _position_labels(axes, annotations, points)
        _save_figure(figure, path)


def plot_axis(
    scores: Sequence[tuple[str, float]],
    positive: Sequence[str],
    negative: Sequence[str],
    path: PathLike,
    font: PathLike | None = None,
) -> None:
    """Write a bar chart of words' scores on an axis, with the highest score at the top.

    Args:
        scores: Pairs of a word and its score, as returned by `Vectors.axis`.
        positive: The words of the positive pole, used as the right title.
        negative: The words of the negative pole, used as the left title.
        path: A .png, .svg or .pdf file, or "-" for PNG on standard output.
        font: A font file; by default, an installed font that supports the labels.

    Raises:
        Cw2vecError: There are not 1 to `MAX_POINTS` scores, the font lacks a character, or `path`
            has an unsupported suffix or cannot be written.
    """
    if not 1 <= len(scores) <= MAX_POINTS:
        raise Cw2vecError(f"a bar chart must have 1 to {MAX_POINTS} words, got {len(scores):,}")
    words, values = zip(*sorted(scores, key=lambda pair: pair[1]), strict=True)
    labels = list(map(_format_label, words))
    poles = [_format_label(" ".join(pole)) for pole in (negative, positive)]
    font_properties = font_manager.FontProperties(fname=select_font("".join(labels + poles), font))
    with style.context("default"):
        figure = Figure(figsize=(7, 0.5 + 0.25 * len(labels)), dpi=150)
        axes = figure.add_axes((0, 0, 1, 1), ylim=(-0.7, len(labels) - 0.3))
        colors = ["C3" if value < 0 else "C0" for value in values]
        axes.barh(range(len(labels)), values, color=colors)
        x_limit = 1.05 * max(0.01, *map(abs, values))
        axes.set_xlim(-x_limit, x_limit)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_yticks(
            range(len(labels)), labels, fontproperties=font_properties, parse_math=False
        )
        for pole, color, location in zip(poles, ("C3", "C0"), ("left", "right"), strict=True):
            title_options: dict[str, Any] = {"loc": location, "color": color, "parse_math": False}
            axes.set_title(pole, fontproperties=font_properties, **title_options)
        _save_figure(figure, path)


def _format_label(word: str) -> str:
    escaped = escape_for_terminal(word)  # Fonts have no glyphs for control characters.
    return escaped[:_MAX_LABEL_LENGTH] + "..." * (len(escaped) > _MAX_LABEL_LENGTH)


def _save_figure(figure: Figure, path: PathLike) -> None:
    image_format = get_image_format(path)
    with open_atomic_output(path) as stream:
        figure.savefig(stream, format=image_format, bbox_inches="tight")


def project_to_plane(vectors: Float32Array) -> NDArray[np.float64]:
    """Return 2D points whose distances approximate the cosine distances between `vectors`.

    PCA alone collapses each cluster to nearly one point, so it only initializes the layout, which
    stress majorization (SMACOF) then refines.
    """
    unit_vectors = normalize_rows(vectors).astype(np.float64)
    target_distances = np.maximum(1 - unit_vectors @ unit_vectors.T, 0)
    left_vectors, singular_values, _ = np.linalg.svd(
        unit_vectors - unit_vectors.mean(axis=0), full_matrices=False
    )
    points = np.zeros((len(unit_vectors), 2))
    points[:, : len(singular_values)] = (left_vectors * singular_values)[:, :2]
    for _ in range(_LAYOUT_ITERATIONS):
        distances = np.hypot(*(axis[:, None] - axis for axis in points.T))
        ratios = target_distances / np.maximum(distances, 1e-9) * (distances > 1e-9)
        points = (ratios.sum(axis=1)[:, None] * points - ratios @ points) / len(points)
    return points


def _position_labels(
    axes: Axes, annotations: list[Annotation], points: NDArray[np.float64]
) -> None:
    """Move each label to the offset where it overlaps the points and earlier labels least."""
    pixel_positions = axes.transData.transform(points)
    centers, half_sizes = pixel_positions, np.full(pixel_positions.shape, 5.0)
    for annotation, position in zip(annotations, pixel_positions, strict=True):
        half_size = np.array(annotation.get_window_extent().size) / 2
        offsets = np.array(_LABEL_OFFSETS) * (half_size + 7)
        overlaps = np.maximum(
            half_sizes + half_size - np.abs((position + offsets)[:, None] - centers), 0
        )
        offset = offsets[overlaps.prod(axis=2).sum(axis=1).argmin()]
        annotation.set_position(tuple(offset))
        centers, half_sizes = (
            np.vstack([centers, position + offset]),
            np.vstack([half_sizes, half_size]),
        )
