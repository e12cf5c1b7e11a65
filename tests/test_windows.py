"""What Windows does differently, imitated with mocks."""

import errno
import io
import os
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import click
import pytest
from made_results import made_result

from labelsift import InputError
from labelsift.cli import _console as console
from labelsift.cli import main
from labelsift.runtime._writing import check_writable


class Windows:
    """``sys`` as one module sees it there. Changing the real one would mislead every library."""

    platform = "win32"

    def __getattr__(self, name):
        return getattr(sys, name)


class ClosedPipe(io.StringIO):
    def write(self, text):
        if text and isinstance(text, str):
            raise OSError(errno.EINVAL, "Invalid argument")
        return super().write(text)


def test_a_forbidden_folder_is_tried_once(tmp_path, monkeypatch):
    tried = []

    def forbidden(path, *_, **__):
        tried.append(path)
        assert len(tried) == 1
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch:
        # os.access sees no access control lists, so tempfile takes the name to be in use.
        patch.setattr(
            "tempfile._os", SimpleNamespace(**vars(os) | {"name": "nt", "open": forbidden})
        )
        patch.setattr(Path, "open", forbidden)
        with pytest.raises(InputError, match="Permission denied"):
            check_writable([tmp_path / "report.html"], [])


def test_a_drive_without_inodes_takes_a_second_run_and_still_spares_inputs(tmp_path, monkeypatch):
    def stat(*arguments, real=os.stat, **options):
        mode, _, *rest = real(*arguments, **options)
        return os.stat_result([mode, 0, *rest])

    sheet = tmp_path / "sheet.tsv"
    sheet.touch()
    result = replace(made_result(), sources=(sheet,))
    written = result.write(tmp_path)
    monkeypatch.setattr(os, "stat", stat)
    assert result.write(tmp_path) == written
    with pytest.raises(InputError, match="would replace the input"):
        check_writable([tmp_path / "absent" / ".." / "sheet.tsv"], [sheet])


@pytest.mark.parametrize(
    ("line", "status"), [("detect --list-settings", 0), ("--help", 141), ("detect --help", 141)]
)
def test_a_closed_pipe_is_no_error(line, status, monkeypatch, capsys):
    monkeypatch.setattr(console, "sys", Windows())
    monkeypatch.setattr(console, "_abandon", lambda _: None)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", ClosedPipe())
        assert main(line.split(), standalone_mode=False) == status
    assert capsys.readouterr().err == ""


def test_a_bad_file_name_is_not_taken_for_a_closed_pipe(monkeypatch, capsys):
    monkeypatch.setattr(console, "sys", Windows())
    with pytest.raises(click.exceptions.Exit) as ended, console._ending_plainly():
        raise OSError(errno.EINVAL, "Invalid argument", "what?.tsv")
    assert ended.value.exit_code == 2
    assert "what?.tsv" in capsys.readouterr().err
