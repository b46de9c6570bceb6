"""Time cw2vec and gensim as whole processes, in alternating runs.

Options not listed here are passed only to `cw2vec train`. Both trainers get the same --epochs and
--sample, so cw2vec does not derive them from the corpus size.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import (
    CHARACTER_MODELS,
    CW2VEC,
    PEER_MODELS,
    Command,
    Measurement,
    build_script_command,
    format_flags,
    make_parser,
    parse_existing_file,
    parse_positive_count,
    print_header,
    print_row,
    run_command,
    summarize_measurements,
)

SHARED_DEFAULTS = {
    "dim": 100,
    "window": 5,
    "epochs": 5,
    "min_count": 5,
    "threads": 2,
    "sample": 1e-4,
}


def compare_commands(commands: dict[str, Command], run_counts: dict[str, int]) -> None:
    """Time each of `commands` `run_counts[name]` times, and print speeds relative to the last."""
    measurements: dict[str, list[Measurement]] = {name: [] for name in commands}
    for run_index in range(max(run_counts.values())):
        for name, command in commands.items():
            if run_index < run_counts[name]:
                measurements[name].append(measurement := run_command(command))
                print(f"{name}, run {run_index + 1}: {measurement.seconds:.2f} s", file=sys.stderr)
    baseline_seconds = summarize_measurements([*measurements.values()][-1]).seconds
    print_header("Trainer", "Median seconds", "Speed", "Peak MB", "Each run")
    for name, samples in measurements.items():
        seconds, megabytes = summarize_measurements(samples)
        run_times = ", ".join(f"{measurement.seconds:.2f}" for measurement in samples)
        print_row(
            name,
            f"{seconds:.2f}",
            f"{baseline_seconds / seconds:.1f}x",
            f"{megabytes:.0f}",
            run_times,
        )


def main() -> None:
    parser = make_parser(__doc__)
    add_argument = parser.add_argument
    add_argument("corpus", type=parse_existing_file, help="plain segmented text")
    add_argument("--runs", type=parse_positive_count, default=3, help="[3]")
    add_argument("--peer-runs", type=parse_positive_count, help="[same as --runs]")
    add_argument("--keep", type=Path, metavar="DIRECTORY", help="keep both vector files here")
    for task in ("similarity", "analogy"):
        add_argument(
            f"--{task}", type=parse_existing_file, action="append", default=[], metavar="SET"
        )
    add_argument("--model", choices=sorted(PEER_MODELS.keys() - CHARACTER_MODELS), default="cw2vec")
    add_argument("--loss", choices=["ns", "hs", "ns+hs"], default="ns")
    add_argument("--negative", type=int, help="[5]")
    add_argument("--seed", type=int, help="[1]")
    for name, default in SHARED_DEFAULTS.items():
        add_argument(
            "--" + name.replace("_", "-"), type=type(default), default=default, help=f"[{default}]"
        )
    arguments, extra_flags = parser.parse_known_args()

    user_options = vars(arguments)
    shared_flags = format_flags(
        {name: user_options[name] for name in (*SHARED_DEFAULTS, "loss", "negative", "seed")}
    )
    model, peer = arguments.model, PEER_MODELS[arguments.model]
    print(arguments.corpus.name, *shared_flags, *extra_flags, flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        output_directory = arguments.keep or Path(temporary)
        output_directory.mkdir(parents=True, exist_ok=True)
        file_names = ("cw2vec.bin", "gensim.bin")
        cw2vec_command = (
            *CW2VEC,
            "train",
            "-q",
            "--model",
            model,
            "-o",
            output_directory / file_names[0],
            *extra_flags,
        )
        peer_command = (
            *build_script_command("peer_train"),
            "gensim",
            "--model",
            peer,
            "-o",
            output_directory / file_names[1],
        )
        commands = {
            name: (*command, arguments.corpus, *shared_flags)
            for name, command in ((model, cw2vec_command), (f"gensim {peer}", peer_command))
        }
        run_counts = (arguments.runs, arguments.peer_runs or arguments.runs)
        compare_commands(commands, dict(zip(commands, run_counts, strict=True)))
        dataset_flags = [
            f"--{task}={path}" for task in ("similarity", "analogy") for path in user_options[task]
        ]
        if dataset_flags:
            print(flush=True)
            evaluate_command = (
                *CW2VEC,
                "evaluate",
                *(output_directory / file for file in file_names),
                *dataset_flags,
            )
            sys.exit(subprocess.run(evaluate_command).returncode)


if __name__ == "__main__":
    main()
