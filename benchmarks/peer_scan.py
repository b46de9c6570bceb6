"""pypinyin's side of scan: report each span whose toneless pinyin equals that of a term."""

from collections import defaultdict
from pathlib import Path

from measure import make_parser
from pypinyin import lazy_pinyin


def convert_to_syllables(text: str) -> tuple[str, ...]:
    """Return one item for each character of `text`: its syllable, or the character itself."""
    return tuple(lazy_pinyin(text, errors=list))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("terms", type=Path)
    arguments = parser.parse_args()
    terms = defaultdict(list)
    for term in arguments.terms.read_text(encoding="utf-8").split():
        terms[convert_to_syllables(term)].append(term)
    prefixes = {key[:end] for key in terms for end in range(1, len(key) + 1)}
    with arguments.text.open(encoding="utf-8") as lines:
        for record_number, line in enumerate(lines, 1):
            syllables = convert_to_syllables(line)
            for start in range(len(syllables)):
                for end in range(start + 1, len(syllables) + 1):
                    if (key := syllables[start:end]) not in prefixes:
                        break
                    for term in terms.get(key, ()):
                        print(f"{record_number}\t{term}\t{line[start:end]}\t{start}")


if __name__ == "__main__":
    main()
