"""How options are declared, those that subcommands share, and a method's own settings."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import click

from labelsift._errors import InputError
from labelsift.cli._console import say
from labelsift.detectors import METHODS, detector_class
from labelsift.model._words import Status

#: Unchecked here: the readers and writers name the cause better.
PATH = click.Path(path_type=Path, readable=False)
Command = TypeVar("Command", bound=Callable[..., Any])


def option(usage: str, help: str, **more: Any) -> Callable[[Command], Command]:
    """An option as the help shows it, such as ``--samples FILE``. One with no value is a flag."""
    name, _, value = usage.partition(" ")
    if value in ("FILE", "DIR"):
        more["type"] = PATH
    return click.option(name, metavar=value or None, help=help, is_flag=not value or None, **more)


def repeated(usage: str, help: str, **more: Any) -> Callable[[Command], Command]:
    return option(usage, f"{help} May be repeated.", multiple=True, **more)


def printing(name: str, help: str, text: Callable[[], str]) -> Callable[[Command], Command]:
    """A flag that prints the text, and ends the command."""

    def show(context: click.Context, _: click.Parameter, asked: bool) -> None:
        if asked:
            say(text())
            context.exit()

    return option(name, help, is_eager=True, expose_value=False, callback=show)


method = option(
    "--method NAME",
    f"One of {', '.join(METHODS)}. The first is the default.",
    type=click.Choice(list(METHODS), case_sensitive=False),
    default=next(iter(METHODS)),
)
assignments = option(
    "--set NAME=VALUE",
    "A setting of the method, such as classifier=knn. May be repeated; "
    "`labelsift detect --list-settings` shows them all.",
    multiple=True,
)
expected_error_rate = option(
    "--expected-error-rate R",
    "The share of labels that you expect to be wrong, if it is more than a few in a hundred.",
    type=float,
)
seed = option("--seed N", "Recorded; no built-in method is random.", type=int, default=0)
fail_on_suspects = option(
    "--fail-on-suspects",
    "Exit with status 1 if the status is fail: a sample is mislabelled or duplicated.",
)
strict = option("--strict", "Exit with status 1 unless the status is pass.")
out = option(
    "--out DIR", "Write samples.tsv, result.json, report.html and the two files for MultiQC here."
)


def stops_pipeline(status: Status, given: Mapping[str, Any]) -> bool:
    """Whether --fail-on-suspects or --strict calls for the exit status 1."""
    is_asked = given["strict"] or (given["fail_on_suspects"] and status == Status.FAIL)
    return bool(is_asked) and status != Status.PASS


def configured(method: str, assignments: Iterable[str]) -> Any:
    """The detector of that name, with each ``NAME=VALUE`` applied to the field of its class."""
    detector, settings = detector_class(method), {}
    names = {name.lower(): name for name in vars(detector())}
    for assignment in assignments:
        typed, equals, value = assignment.partition("=")
        name = names.get(typed.strip().lower().replace("-", "_"))
        if name is None or not equals:
            raise InputError(f"cannot --set {assignment!r}. {describe(method)}")
        try:
            settings[name] = _convert(value.strip(), get_type_hints(detector)[name])
        except click.BadParameter as error:
            raise InputError(f"--set {name}: {error.message}") from None
    return detector(**settings)


def describe(method: str) -> str:
    """A method's settings with their defaults, as they would be typed."""
    listed = " ".join(
        f"{name}={','.join(map(str, value)) if isinstance(value, tuple) else value}"
        for name, value in vars(detector_class(method)()).items()
    )
    return f"{method} takes: {listed}" if listed else f"{method} has no settings"


def _convert(text: str, hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is tuple:
        return tuple(_convert(each.strip(), arguments[0]) for each in text.split(",") if each)
    kind = click.Choice(arguments) if origin is Literal else click.types.convert_type(hint)
    return kind.convert(text, None, None)
