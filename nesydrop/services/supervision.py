"""Keeping servers running under supervisor, and leaving nothing behind when they stop."""

import configparser
import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path

from nesydrop.errors import NesyDropError


def supervise(commands: dict[str, list[str]], home: Path, logs: Path) -> None:
    """Run `commands` in `home`, each with a log of its name, until SIGINT, SIGTERM or SIGHUP."""
    import psutil

    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # nohup must keep its meaning.
            signal.signal(stop, signal.default_int_handler)
    file = write_ini(home / "supervisor.conf", _sections(commands, home, logs))
    supervisor = psutil.Popen([sys.executable, "-m", "supervisor.supervisord", "-c", file], process_group=0)
    try:
        supervisor.wait()
    except KeyboardInterrupt:
        # Airflow puts each task in a process group of its own, where supervisor cannot reach it.
        family = [supervisor, *supervisor.children(recursive=True)]
        supervisor.terminate()
        with suppress(KeyboardInterrupt):  # A second Ctrl-C cuts the wait short.
            supervisor.wait()
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    else:
        raise NesyDropError(f"Supervisor stopped. See {logs / 'supervisor.log'}.")


def write_ini(path: Path, sections: dict[str, dict[str, str]]) -> Path:
    parser = configparser.ConfigParser()
    for name, section in sections.items():
        parser[name] = {key: value.replace("%", "%%") for key, value in section.items()}
    with path.open("w") as file:
        parser.write(file)
    return path


def _sections(commands: dict[str, list[str]], home: Path, logs: Path) -> dict[str, dict[str, str]]:
    sections = {
        "supervisord": {
            "nodaemon": "true",
            "silent": "true",
            "logfile": str(logs / "supervisor.log"),
            "pidfile": str(home / "supervisor.pid"),
        },
        "group:servers": {"programs": ",".join(commands)},  # A group stops all at once.
    }
    for name, command in commands.items():
        sections[f"program:{name}"] = {
            "command": shlex.join(command),
            "directory": str(home),
            "autorestart": "true",
            "stopasgroup": "true",
            "redirect_stderr": "true",
            "stdout_logfile": str(logs / f"{name}.log"),
        }
    return sections
