"""Embed the raw sentences on standard input with jieba and gensim, as the baseline process."""

import argparse
import logging
import sys

import jieba
import numpy as np
from gensim.models import KeyedVectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a binary word2vec file")
    parser.add_argument("--no-output", action="store_true", help="only build the matrix")
    arguments = parser.parse_args()
    jieba.setLogLevel(logging.WARNING)
    vectors = KeyedVectors.load_word2vec_format(arguments.file, binary=True)
    means = (vectors.get_mean_vector(jieba.lcut(line), pre_normalize=False) for line in sys.stdin)
    if arguments.no_output:
        print(np.array(list(means)).shape)
        return
    row_format = "%f " * vectors.vector_size + "\n"
    for mean in means:
        sys.stdout.write(row_format % tuple(mean.tolist()))


if __name__ == "__main__":
    main()
