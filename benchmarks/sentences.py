"""Time the embedding of raw sentences by the CLI and by Python, against jieba and gensim."""

import sys

from measure import (
    CW2VEC,
    build_script_command,
    make_parser,
    parse_existing_file,
    print_header,
    print_row,
    run_command,
)

PYTHON_PROGRAM = (
    "import sys, cw2vec_fast; print(cw2vec_fast.load(sys.argv[1]).lookup_sentences(sys.stdin))"
)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("model", type=parse_existing_file, help="the file that cw2vec loads")
    parser.add_argument("vectors", type=parse_existing_file, help="its .bin export, for gensim")
    parser.add_argument("texts", type=parse_existing_file, nargs="+", help="a sentence per line")
    arguments = parser.parse_args()
    peer = (*build_script_command("peer_sentences"), arguments.vectors)
    interfaces = {
        "CLI": ((*CW2VEC, "embed", arguments.model, "--sentences", "-q"), peer),
        "Python": ((sys.executable, "-c", PYTHON_PROGRAM, arguments.model), (*peer, "--no-output")),
    }
    print_header("Input", "Interface", "Seconds", "Peer seconds", "Speed")
    for path in arguments.texts:
        for name, commands in interfaces.items():
            seconds, peer_seconds = (run_command(command, path).seconds for command in commands)
            speed = f"{peer_seconds / seconds:.1f}x"
            print_row(path.name, name, f"{seconds:.2f}", f"{peer_seconds:.2f}", speed)


if __name__ == "__main__":
    main()
