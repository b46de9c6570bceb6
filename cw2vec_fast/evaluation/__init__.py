"""Evaluate vectors on the tasks described in docs/evaluation.md."""

from collections.abc import Callable, Sequence

from threadpoolctl import threadpool_limits

from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.evaluation.analogy import AnalogySet
from cw2vec_fast.evaluation.axes import AxisSet
from cw2vec_fast.evaluation.classification import ClassificationSet
from cw2vec_fast.evaluation.comparison import Comparison
from cw2vec_fast.evaluation.entities import EntitySet
from cw2vec_fast.evaluation.item_set import ItemSet
from cw2vec_fast.evaluation.results import Result, Score
from cw2vec_fast.evaluation.retrieval import SynonymSet, TypoSet
from cw2vec_fast.evaluation.similarity import SentenceSet, SimilaritySet
from cw2vec_fast.evaluation.spelling import NameSet, SemanticClassSet
from cw2vec_fast.io.decode_errors import set_decode_error_mode
from cw2vec_fast.io.inputs import PathLike, get_display_name, read_table_lines
from cw2vec_fast.io.tables import Table

__all__ = ["ItemSet", "Result", "Score", "evaluate", "read_set"]

_TASKS: dict[str, Callable[[Table], ItemSet]] = {
    set_class.task: set_class
    for set_class in (
        SimilaritySet,
        AnalogySet,
        SynonymSet,
        TypoSet,
        SentenceSet,
        AxisSet,
        SemanticClassSet,
        NameSet,
        ClassificationSet,
        EntitySet,
    )
}


def read_set(
    task: str, path: PathLike, encoding: str = "utf-8", encoding_errors: str = "strict"
) -> ItemSet:
    """Read a test set.

    Args:
        task: "similarity", "analogy", "synonyms", "typos", "sentences", "axes", "classes",
            "names", "classify" or "entities".
        path: The file, or "-" for standard input.
        encoding: The file's text encoding.
        encoding_errors: "strict" to reject bytes that cannot be decoded, or "replace".

    Returns:
        The test set, to pass to `evaluate`.

    Raises:
        Cw2vecError: `task` is unknown, or the file is unreadable or invalid for the task.
    """
    if task not in _TASKS:
        raise Cw2vecError(f"task must be one of {', '.join(_TASKS)}, got {task!r}")
    with set_decode_error_mode(encoding_errors):
        return _TASKS[task](Table(get_display_name(path), read_table_lines(path, encoding)))


def evaluate(
    files: Sequence[Vectors],
    test_set: ItemSet,
    unseen: bool = False,
    seed: int = 1,
    runs: int = 1,
    ignore_case: bool = False,
    *,
    weights: str | None = None,
    pretokenized: bool = False,
) -> Result:
    """Score vectors on the items of a test set that all of them cover.

    Args:
        files: The vectors to compare.
        test_set: The result of `read_set`.
        unseen: Whether models compute vectors for out-of-vocabulary words.
        seed: The seed of the first train/test split, for tasks that train a classifier.
        runs: The number of splits to average. They use consecutive seeds.
        ignore_case: Whether to match words case-insensitively.
        weights: The word weighting of models in sentence pairs, as in `Vectors.lookup_sentences`.
        pretokenized: Whether to split sentences and documents only at white space.

    Returns:
        The coverage and scores, in the order of `files`.

    Raises:
        Cw2vecError: `files` is empty, `runs` is below 1, or `seed` is negative.
    """
    if not files:
        raise Cw2vecError("files must contain at least one Vectors object, got none")
    if runs < 1:
        raise Cw2vecError(f"runs must be at least 1, got {runs}")
    if seed < 0:
        raise Cw2vecError(f"seed must be at least 0, got {seed}")
    if test_set.corrects_typos:
        files = [vectors.with_typo_correction() for vectors in files]
    seeds = range(seed, seed + runs)
    if not pretokenized:
        test_set = test_set.segment_texts(files)
    resolve_oov = unseen or test_set.resolves_oov
    comparison = Comparison(files, test_set.words, resolve_oov, seeds, ignore_case, weights)
    # BLAS threads make the many small matrix products several times slower on a loaded machine.
    with threadpool_limits(1):
        return test_set.evaluate(comparison)
