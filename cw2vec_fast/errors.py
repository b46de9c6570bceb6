"""The exception and warning types that users see."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class Cw2vecError(Exception):
    """Invalid input or a failed run. The message is one line that states the cause."""

    exit_status = 1


class UnknownWordError(Cw2vecError, KeyError):
    """A word, or every word of a sentence, has no vector."""

    __str__ = Cw2vecError.__str__  # KeyError would put the message in quotes.


class StoppedError(Cw2vecError):
    """A signal stopped a run that has a checkpoint; the same call resumes it."""

    exit_status = 75  # EX_TEMPFAIL


class Cw2vecWarning(UserWarning):
    """A problem that does not stop the operation. The message is one line."""


def warn(message: str) -> None:
    """Issue `message` as a `Cw2vecWarning`."""
    warnings.warn(message, Cw2vecWarning, stacklevel=2)


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert an `ImportError` to a `Cw2vecError` that shows how to install the extra `extra`."""
    try:
        yield
    except ImportError as error:
        raise Cw2vecError(
            f"{error.name or error} is not installed; "
            f"in the cw2vec source directory, run: pip install '.[{extra}]'"
        ) from error
