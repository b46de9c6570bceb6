"""Find listed terms in running text, as written or disguised.

A span that can be read as a term has the log odds

    bias + SCORE_WEIGHTS · features - the costs of its disguises (see disguises.py).

Its score is the logistic function of that. A term as it is written always scores 1.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cw2vec_fast._core.scanning import ContextScorer, TermMatcher, Trie
from cw2vec_fast.embeddings.cosines import compute_inverse_norms
from cw2vec_fast.embeddings.tokenizer import Tokenizer
from cw2vec_fast.embeddings.vectors import Vectors
from cw2vec_fast.errors import Cw2vecError
from cw2vec_fast.runtime.arrays import Float32Array
from cw2vec_fast.subwords.character_tables.bundled import read_table
from cw2vec_fast.text.disguises import build_aliases, build_substitution_cache

DEFAULT_THRESHOLD = 0.5
MAX_TERM_COUNT = 200_000
MAX_TERM_LENGTH = 100
# In characters. Scanning needs about 50 bytes for each character of the longest record.
MAX_RECORD_LENGTH = 1 << 24

# Fitted by logistic regression to learners' typos and to generated homophones and look-alikes, and
# then adjusted on model-labelled disguises of banned words.
SCORE_WEIGHTS = {
    "bias": 0.2,
    # How improbable the span is as ordinary text, under the best segmentation of its record.
    "surprisal": 0.35,
    "term_log_probability": 0.29,
    "term_length": 0.17,  # Counted up to 4 characters.
    "single_characters": 0.4,  # Whether the span is segmented into single characters.
    # The number of homophones after the first, in a span of single characters. A disguise often
    # replaces every character.
    "additional_homophones": 1.6,
    # The weighted cosines of the context words with the term, and with the span's own words.
    "term_fit": 8.0,
    "written_fit": -10.0,
    # Inserted characters that ordinary text also has between words. Other symbols cost nothing.
    "space_cost": 2.5,
    "punctuation_cost": 6.0,
}
# Running text usually omits a space beside a Han character: the term `QQ 群` matches QQ群.
_OPTIONAL_SPACE = re.compile("(?<=[\u3400-\u9fff]) +| +(?=[\u3400-\u9fff])")
_PUNCTUATION = ",。、;:!?\"'“”‘()[]《》「」『』【】…—"
# The lower bound for a listed term, which may be rare or absent in the training corpus.
_MIN_TERM_LOG_PROBABILITY = -10.0
# The number of frequent words whose mean vector is the baseline of a cosine.
_BASELINE_WORD_COUNT = 10_000


class TermMatch(NamedTuple):
    """`text` matches `term`. `record_number` starts at 1, and the character `offset` at 0."""

    record_number: int
    term: str
    text: str
    offset: int
    score: float


class TermScanner:
    """An index of terms, which is built once and scans any amount of text.

    Args:
        vectors: The model that scores whether a span is ordinary text.
        terms: The terms to find, which need not be in the vocabulary.

    Raises:
        Cw2vecError: There is no term, or `MAX_TERM_COUNT` or `MAX_TERM_LENGTH` is exceeded.
    """

    def __init__(self, vectors: Vectors, terms: Iterable[str]) -> None:
        tokenizer = vectors.tokenizer
        normalize_text = tokenizer.segmenter.normalize_text
        terms_by_key = defaultdict(list)
        for term in _validate_terms(terms):
            key = normalize_text(term)
            for form in {key, _OPTIONAL_SPACE.sub("", key)}:
                terms_by_key[form].append(term)
        keys = sorted(terms_by_key)
        self._listed_terms = [terms_by_key[key] for key in keys]
        first_terms = [group[0] for group in self._listed_terms]
        term_vectors = np.ascontiguousarray(vectors.lookup(first_terms)[0])
        term_trie, strokes = Trie(keys), read_table("strokes")
        aliases = build_aliases(sorted(set("".join(keys))), strokes, normalize_text)
        alias_keys = sorted(aliases)
        alias_costs = [aliases[key] for key in alias_keys]
        self._matcher = TermMatcher(
            tokenizer.segmenter,
            term_trie,
            np.array(list(map(len, keys)), np.int32),
            _estimate_log_probabilities(tokenizer, first_terms),
            term_vectors,
            compute_inverse_norms(term_vectors),
            Trie(alias_keys),
            np.cumsum([0, *map(len, alias_costs)], dtype=np.int32),
            np.array([ord(character) for costs in alias_costs for character in costs], np.int32),
            np.array([cost for costs in alias_costs for cost in costs.values()], np.float32),
            build_substitution_cache(term_trie, strokes),
            _build_context_scorer(vectors),
            SCORE_WEIGHTS,
            _PUNCTUATION,
        )

    def scan_records(
        self, records: Iterable[str], threshold: float = DEFAULT_THRESHOLD, start: int = 1
    ) -> Iterator[TermMatch]:
        """Yield the matches of each record as it is read, in the order of their offsets.

        Args:
            records: The texts. No match spans two of them.
            threshold: The lowest score to report. A lower value finds more disguises and gives
                more false positives, and 1 finds only terms as they are written.
            start: The number of the first record.

        Raises:
            Cw2vecError: `threshold` is not in (0, 1], or a record exceeds `MAX_RECORD_LENGTH`.
        """
        if not 0 < threshold <= 1:
            raise Cw2vecError(f"threshold must be above 0 and at most 1, got {threshold}")
        if isinstance(records, str):
            raise Cw2vecError(f"records must be a list of texts, got the string {records[:20]!r}")
        min_log_odds = math.log(threshold / (1 - threshold)) if threshold < 1 else math.inf
        for record_number, text in enumerate(records, start):
            if not isinstance(text, str):
                raise Cw2vecError(f"record {record_number:,} must be a string, got {text!r:.40}")
            if len(text) > MAX_RECORD_LENGTH:
                raise Cw2vecError(
                    f"record {record_number:,} has {len(text):,} characters; "
                    f"the limit is {MAX_RECORD_LENGTH:,}"
                )
            if matches := self._matcher.find_matches(str(text), min_log_odds):
                for offset, end, term_id, log_odds in _filter_matches(matches):
                    score = 1 / (1 + math.exp(-log_odds))
                    for term in self._listed_terms[term_id]:
                        yield TermMatch(record_number, term, text[offset:end], offset, score)


def _validate_terms(terms: Iterable[str]) -> list[str]:
    if isinstance(terms, str):
        raise Cw2vecError(f"terms must be a list of terms, got the string {terms[:20]!r}")
    terms = list(terms)
    for term in terms:
        if not isinstance(term, str):
            raise Cw2vecError(f"each term must be a string, got {term!r:.40}")
    distinct_terms = sorted(set(map(str.strip, terms)) - {""})
    if not 0 < len(distinct_terms) <= MAX_TERM_COUNT:
        raise Cw2vecError(f"expected 1 to {MAX_TERM_COUNT:,} terms, got {len(distinct_terms):,}")
    if len(longest := max(distinct_terms, key=len)) > MAX_TERM_LENGTH:
        raise Cw2vecError(
            f"the term {longest[:20]!r}... has {len(longest):,} characters; "
            f"the limit is {MAX_TERM_LENGTH}"
        )
    return distinct_terms


def _estimate_log_probabilities(tokenizer: Tokenizer, terms: list[str]) -> Float32Array:
    indptr, token_ids, _ = tokenizer.encode_texts(terms)
    single_tokens = np.flatnonzero(np.diff(indptr) == 1)
    word_ids = token_ids[indptr[single_tokens]]
    is_known = word_ids < len(tokenizer.words)
    log_probabilities = np.full(len(terms), -np.inf, np.float32)
    log_probabilities[single_tokens[is_known]] = tokenizer.log_probabilities[word_ids[is_known]]
    return log_probabilities.clip(_MIN_TERM_LOG_PROBABILITY)


def _build_context_scorer(vectors: Vectors) -> ContextScorer:
    matrix = np.ascontiguousarray(vectors.matrix)
    inverse_norms = compute_inverse_norms(matrix)
    word_count = min(len(matrix), _BASELINE_WORD_COUNT)
    mean_unit_vector = inverse_norms[:word_count] @ matrix[:word_count] / max(word_count, 1)
    log_probabilities = vectors.tokenizer.log_probabilities
    return ContextScorer(matrix, inverse_norms, mean_unit_vector, log_probabilities)


def _filter_matches(
    matches: list[tuple[int, int, int, float]],
) -> list[tuple[int, int, int, float]]:
    """Keep the best of a term's overlapping matches, and no disguise that is itself a term.

    `matches` has (start, end, term ID, log odds), in the order of `start`.
    """
    if len(matches) == 1:
        return matches
    literal_spans = {(start, end) for start, end, _, log_odds in matches if log_odds == math.inf}
    selected: dict[int, tuple[int, int, int, float]] = {}
    last_indices: dict[int, int] = {}
    for index, match in enumerate(matches):
        start, end, term_id, log_odds = match
        if log_odds < math.inf and (start, end) in literal_spans:
            continue
        previous = selected.get(last_indices.get(term_id, -1))
        if previous and start < previous[1]:
            if log_odds <= previous[3]:
                continue
            del selected[last_indices[term_id]]
        selected[index], last_indices[term_id] = match, index
    return list(selected.values())
