"""scikit-learn's side of text search: character TF-IDF, with the queries on standard input."""

import sys
from itertools import batched
from pathlib import Path

import numpy as np
from measure import make_parser
from sklearn.feature_extraction.text import TfidfVectorizer

# A batch's product has up to this many entries for each text.
QUERIES_PER_BATCH = 32


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("-k", type=int, default=10)
    arguments = parser.parse_args()
    texts = arguments.texts.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    vectorizer = TfidfVectorizer(analyzer="char", sublinear_tf=True, dtype=np.float32)
    postings = vectorizer.fit_transform(texts).T.tocsr()
    for batch in batched(sys.stdin.read().splitlines(), QUERIES_PER_BATCH, strict=False):
        cosines = vectorizer.transform(batch) @ postings
        for row, query in enumerate(batch):
            span = slice(cosines.indptr[row], cosines.indptr[row + 1])
            scores, indices = cosines.data[span], cosines.indices[span]
            count = min(arguments.k, len(scores))
            best = np.argpartition(-scores, count - 1)[:count]
            for position in best[np.argsort(-scores[best])]:
                index = indices[position]
                print(f"{query}\t{index + 1}\t{scores[position]:.6f}\t{texts[index]}")


if __name__ == "__main__":
    main()
