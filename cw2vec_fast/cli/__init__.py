"""The `cw2vec` command and its top-level error handling."""

import importlib
import os
import signal
import sys
import warnings
from typing import NoReturn

import click

from cw2vec_fast.errors import Cw2vecError, Cw2vecWarning
from cw2vec_fast.io.display import escape_for_terminal

# Each name is a module of this package that defines `command`. The modules are imported lazily.
COMMANDS = (
    "train",
    "prepare",
    "phrases",
    "vocab",
    "strokes",
    "neighbors",
    "analogy",
    "similarity",
    "axis",
    "compare",
    "embed",
    "search",
    "scan",
    "info",
    "evaluate",
    "export",
    "plot",
    "word2vec",
    "word2phrase",
)


class _LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command


def _show_version(context: click.Context, _parameter: click.Parameter, is_requested: bool) -> None:
    if is_requested:
        from cw2vec_fast import __version__
        from cw2vec_fast._core import get_kernel_name

        click.echo(f"cw2vec {__version__} (kernel: {get_kernel_name()})")
        context.exit()


@click.group(
    cls=_LazyCommandGroup,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and the SIMD kernel selected for this CPU.",
)
def cw2vec() -> None:
    """Train, query and evaluate Chinese word vectors built from stroke n-grams."""


def _flush_stdout() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Redirect the stream, because Python flushes it again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_error(message: object) -> None:
    """Print `message` on standard error as one line, with control characters escaped."""
    click.echo("cw2vec: " + escape_for_terminal(" ".join(str(message).split())), err=True)


def _exit_with_error(message: str, exit_status: int) -> NoReturn:
    print_error(message)
    sys.exit(exit_status)


class SignalInterrupt(KeyboardInterrupt):
    """Raised on SIGINT or SIGTERM, with the signal number as its argument.

    A subclass is required: after a plain KeyboardInterrupt propagates out of `exec`, as can happen
    during an import, Python ignores the status passed to `sys.exit`.
    """


def _raise_interrupt(signal_number: int, _frame: object) -> NoReturn:
    raise SignalInterrupt(signal_number)


def main() -> None:
    """Run the command line. Report each expected failure as one line on standard error."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The parent process closed the stream.
            # Standard output is opened read-only, so that writing results to it fails.
            access = os.O_WRONLY if name == "stderr" else os.O_RDONLY
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))
    # The output is UTF-8 regardless of the locale, which is often ASCII on compute nodes.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    warnings.simplefilter("always", Cw2vecWarning)
    warnings.showwarning = lambda message, *_args, **_kwargs: print_error(f"warning: {message}")
    # An exception runs the cleanup of temporary files, which the signal's default action skips.
    signal.signal(signal.SIGTERM, _raise_interrupt)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _raise_interrupt)
    try:
        with cw2vec.make_context("cw2vec", sys.argv[1:]) as context:
            cw2vec.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as exit_request:
        sys.exit(exit_request.exit_code)
    except click.exceptions.NoArgsIsHelpError as help_request:
        help_request.show()
        sys.exit(help_request.exit_code)
    except click.ClickException as error:
        _exit_with_error(error.format_message(), error.exit_code)
    except Cw2vecError as error:
        _exit_with_error(str(error), error.exit_status)
    except SignalInterrupt as interrupt:
        [signal_number] = interrupt.args
        message = "interrupted" if signal_number == signal.SIGINT else "terminated"
        _exit_with_error(message, 128 + signal_number)
    except MemoryError:
        _exit_with_error("out of memory", 1)
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
    except OSError as error:
        _exit_with_error(str(error), 1)
    finally:
        _flush_stdout()
