"""Printing, and turning every way a command can end into a message and an exit status."""

import errno
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

import click

from labelsift._errors import InputError
from labelsift._text import printable
from labelsift.runtime._writing import exit_on_sigterm

SUSPECTS_FOUND = 1
BAD_INPUT = 2
#: EX_SOFTWARE. Python's own status for a crash is 1, which a pipeline would read as suspects.
INTERNAL_ERROR = 70
INTERRUPTED, CLOSED_PIPE = 130, 141


def say(text: str, *, err: bool = False) -> None:
    """Print plain lines. A reader that has gone, as ``head`` does, changes no exit status."""
    stream = sys.stderr if err else sys.stdout
    if stream is None:
        return
    lines = "".join(f"{printable(line)}\n" for line in text.split("\n"))
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(lines.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        _abandon(stream)
        if not err and not _is_closed_pipe(error):
            raise InputError(f"cannot write to standard output: {error.strerror}") from error


class Group(click.Group):
    """Subcommands that end in a traceback only when labelsift itself is at fault."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _ending_plainly():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _ending_plainly(), exit_on_sigterm():
            return super().invoke(ctx)


@contextmanager
def _ending_plainly() -> Iterator[None]:
    try:
        yield
        return
    except (click.ClickException, click.exceptions.Exit):
        raise
    except KeyboardInterrupt:
        message, status = "Interrupted.", INTERRUPTED
    except (InputError, OSError) as error:
        if _is_closed_pipe(error):  # from the help, which click prints itself
            _abandon(sys.stdout)
            raise click.exceptions.Exit(CLOSED_PIPE) from None
        message, status = f"Error: {error}", BAD_INPUT
    except MemoryError:
        message, status = "Error: the study does not fit in the available memory", BAD_INPUT
    except Exception:
        message = f"{traceback.format_exc()}This is a fault in labelsift; please report it."
        status = INTERNAL_ERROR
    say(message, err=True)
    raise click.exceptions.Exit(status)


def _is_closed_pipe(error: Exception) -> bool:
    """Windows reports one as an invalid argument, as it does a file's bad name."""
    invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (invalid and sys.platform == "win32")


def _abandon(stream: TextIO) -> None:
    """Otherwise Python flushes the same text again at exit, and complains."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
