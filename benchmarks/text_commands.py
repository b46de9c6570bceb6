"""Time `search` against scikit-learn, and `scan` against pypinyin, as whole processes.

The inputs are generated from the segmented CORPUS. A text of search is a run of about 10 words,
and a query is a text without one of its words. The terms of scan are a random sample of the words
that occur 2 to 100 times, and its text is the corpus without spaces. scan uses one core.
"""

import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import batched, islice
from pathlib import Path

from measure import (
    CW2VEC,
    build_script_command,
    compare_commands,
    make_parser,
    parse_existing_file,
    parse_positive_count,
    print_header,
)

WORDS_PER_TEXT = 10


def iter_word_runs(corpus: Path) -> Iterator[tuple[str, ...]]:
    """Yield consecutive runs of words from the lines of `corpus`."""
    with corpus.open(encoding="utf-8") as lines:
        for line in lines:
            yield from batched(line.split(), WORDS_PER_TEXT, strict=False)


def write_inputs(
    corpus: Path, directory: Path, text_count: int, query_count: int, term_count: int, size: int
) -> None:
    """Write texts.txt, queries.txt, terms.txt and `size` bytes of scan.txt to `directory`."""
    generator = random.Random(0)
    runs = list(islice(iter_word_runs(corpus), text_count))
    texts = list(map("".join, runs))
    queries = ["".join(run[:2] + run[3:]) for run in generator.choices(runs, k=query_count)]
    counts = Counter(word for run in runs for word in run)
    words = [word for word, count in counts.items() if len(word) > 1 and 2 <= count <= 100]
    terms = generator.sample(words, min(term_count, len(words)))
    for name, lines in {"texts": texts, "queries": queries, "terms": terms}.items():
        (directory / f"{name}.txt").write_text("\n".join([*lines, ""]), encoding="utf-8")
    with corpus.open("rb") as source, (directory / "scan.txt").open("wb") as output:
        while output.tell() < size and (line := source.readline()):
            output.write(line.replace(b" ", b""))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("model", type=parse_existing_file)
    parser.add_argument("corpus", type=parse_existing_file)
    parser.add_argument("--texts", type=parse_positive_count, default="1M")
    parser.add_argument("--queries", type=parse_positive_count, default="1k")
    parser.add_argument("--terms", type=parse_positive_count, default="10k")
    parser.add_argument("--scan-bytes", type=parse_positive_count, default="20M")
    parser.add_argument("--repeats", type=parse_positive_count, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        sizes = arguments.texts, arguments.queries, arguments.terms, arguments.scan_bytes
        with ProcessPoolExecutor(1) as executor:  # Keeps this process's peak memory low.
            executor.submit(write_inputs, arguments.corpus, directory, *sizes).result()
        texts, queries, terms, text = (
            directory / f"{name}.txt" for name in ("texts", "queries", "terms", "scan")
        )
        print_header("Command", "Seconds", "Peer seconds", "Speedup", "MB", "Peer MB")
        search = (*CW2VEC, "search", arguments.model, texts)
        peer_search = (*build_script_command("peer_search"), texts)
        compare_commands("search", search, peer_search, arguments.repeats, queries)
        scan = (*CW2VEC, "scan", arguments.model, text, "--terms", terms)
        peer_scan = (*build_script_command("peer_scan"), text, terms)
        seconds = compare_commands("scan", scan, peer_scan, arguments.repeats)
        print(f"\nscan: {text.stat().st_size / seconds / 1e6:.2f} MB/s")


if __name__ == "__main__":
    main()
