import logging
import sys

import dvc  # noqa: F401  Its log keeps the stderr that it first meets, which must not be one test's.
import pytest

from nesydrop.cli.main import main
from tests.pipeline.workspaces import served, workspace  # noqa: F401


@pytest.fixture
def nesydrop(monkeypatch, capsys):
    """Run a command in this process, and give its exit status and all that it printed."""
    log = logging.getLogger("nesydrop")
    monkeypatch.setattr(log, "propagate", log.propagate)

    def command(folder, *arguments):
        monkeypatch.setattr(log, "handlers", [])
        monkeypatch.setattr(sys, "argv", ["nesydrop", *map(str, arguments)])
        monkeypatch.chdir(folder)
        with pytest.raises(SystemExit) as stopped:
            main()
        printed, code = "".join(capsys.readouterr()), stopped.value.code
        return (1, printed + code) if isinstance(code, str) else (code or 0, printed)

    return command
