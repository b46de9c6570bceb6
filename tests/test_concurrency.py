"""Threads can share the query objects, also on free-threaded Python."""

import pkgutil
import random
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import SMALL_OPTIONS
from synthetic_corpus import generate_sentences

from cw2vec_fast import TermScanner, TextIndex, _core, train


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="the build has a GIL")
def test_no_extension_enables_the_gil():
    names = [module.name for module in pkgutil.iter_modules(_core.__path__)]
    # Importing a module for another instruction set could crash.
    modules = ", ".join(f"cw2vec_fast._core.{name}" for name in names if "_avx" not in name)
    code = f"import sys, {modules}; assert not sys._is_gil_enabled()"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_concurrent_queries_give_the_sequential_results():
    sentences, generator = generate_sentences(300), random.Random(0)
    texts = ["".join(tokens) * generator.randint(1, 40) for tokens in sentences[:64]]

    def run_queries(thread_count):
        model = train(sentences, **SMALL_OPTIONS)
        scanner, index = TermScanner(model, ["河水", "老师"]), TextIndex(model, texts)

        def query(text):
            oov_words = [text[offset : offset + 2] for offset in range(1, 15, 2)]
            vectors = np.vstack([model.lookup(oov_words)[0], model.embed_sentences([text])])
            return list(scanner.scan_records([text])), len(index.search(text[:6])), vectors

        with ThreadPoolExecutor(thread_count) as pool:
            return list(pool.map(query, texts))

    for actual, expected in zip(run_queries(8), run_queries(1), strict=True):
        assert actual[:2] == expected[:2]
        np.testing.assert_allclose(actual[2], expected[2], atol=1e-5)
