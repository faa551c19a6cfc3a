"""The local stack: Airflow and the MLflow UI for one workspace, on loopback, under supervisor."""

import configparser
import json
import os
import re
import secrets
import shlex
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from nesydrop.errors import NesyDropError

HOST = "127.0.0.1"
USER = "admin"
MOST_TASKS_AT_ONCE = 4
DEPLOYMENT_VARIABLES = ("AIRFLOW", "MLFLOW_", "NESYDROP_")
"""How the names begin that could point a trial run at a real deployment."""
# Tasks are forked from the scheduler, so what it imports once no task imports again.
WARM_AIRFLOW = """\
import gc
gc.set_threshold(100_000)
from airflow.__main__ import main
import mlflow.store.tracking.sqlalchemy_store
import nesydrop.pipeline.cohort_night
if __name__ == "__main__":
    main()
"""


def airflow_environment(workspace: Path, home: Path) -> dict[str, str]:
    """What any Airflow command needs to work on a workspace's DAGs, with its SQLite database in `home`."""
    return {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(workspace / "dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "NESYDROP_WORKSPACE": str(workspace),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }


@dataclass(frozen=True)
class LocalServers:
    workspace: Path
    home: Path
    """Holds Airflow's database, the password and the logs. Only its owner can enter it."""
    tracking_uri: str
    """An MLflow server is used as it is. A database gets a UI."""
    airflow_port: int
    mlflow_port: int

    @property
    def password_file(self) -> Path:
        return self.home / "passwords.json"

    @property
    def logs(self) -> Path:
        return self.home / "logs"

    @property
    def ports(self) -> dict[str, int]:
        if self.tracking_uri.startswith("http"):
            return {"Airflow": self.airflow_port}
        return {"Airflow": self.airflow_port, "MLflow": self.mlflow_port}

    def serve(self, on_start: Callable[[], None]) -> None:
        """Run until SIGINT, SIGTERM or SIGHUP, restarting any server that dies."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.logs.mkdir(exist_ok=True)
        lock = FileLock(self.home / "servers.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout as error:
            raise NesyDropError(f"The services of {self.workspace} are running already.") from error
        for name, port in self.ports.items():
            _check_free(name, port)
        os.environ.update(self._environment())
        self._follow_a_move()
        self._migrate()
        (self.home / "warm_airflow.py").write_text(WARM_AIRFLOW)
        on_start()
        supervise(self._commands(), self.home, self.logs)

    def _environment(self) -> dict[str, str]:
        airflow = f"http://{HOST}:{self.airflow_port}"
        environment = airflow_environment(self.workspace, self.home) | {
            "AIRFLOW__API__HOST": HOST,
            "AIRFLOW__API__PORT": str(self.airflow_port),
            "AIRFLOW__API__BASE_URL": airflow,
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(32),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{airflow}/execution/",
            "AIRFLOW__CORE__PLUGINS_FOLDER": str(self.workspace / "plugins"),
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.password_file),
            # At least two, so that a long training holds nothing else up.
            "AIRFLOW__CORE__PARALLELISM": str(max(2, min(os.cpu_count() or 1, MOST_TASKS_AT_ONCE))),
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "300",
            "AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES": "1",
            # The API server builds its routes on a task's first call, which takes a busy machine a while.
            "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "60",
            "NESYDROP_STORE_URL": os.environ.get("NESYDROP_STORE_URL") or f"{airflow}/nesydrop",
            "OMP_WAIT_POLICY": "PASSIVE",
            "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # Torch's usual check would break CUDA in a forked task.
        }
        password = self._password()
        if "MLflow" in self.ports:
            environment |= {
                "MLFLOW_AUTH_ADMIN_PASSWORD": password,
                "MLFLOW_AUTH_CONFIG_PATH": str(self._write_mlflow_auth_file()),
                "MLFLOW_ENABLE_AI_GATEWAY": "false",
                "MLFLOW_FLASK_SERVER_SECRET_KEY": secrets.token_hex(),
                "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            }
        return environment

    def _password(self) -> str:
        if not self.password_file.exists():
            self.password_file.write_text(json.dumps({USER: secrets.token_hex(16)}))
        return json.loads(self.password_file.read_bytes())[USER]

    def _follow_a_move(self) -> None:
        """Airflow writes its home into airflow.cfg, so a copy would use the original's database."""
        if (config := self.home / "airflow.cfg").exists():
            text = config.read_text()
            if before := re.search(r"^plugins_folder = (.+)/plugins$", text, re.MULTILINE):
                config.write_text(text.replace(before[1], str(self.home)))

    def _migrate(self) -> None:
        log = self.logs / "migrate.log"
        with log.open("w") as output:
            if subprocess.call(["airflow", "db", "migrate"], stdout=output, stderr=output):
                raise NesyDropError(f"Airflow could not prepare its database. See {log}.")

    def _commands(self) -> dict[str, list[str]]:
        commands = {
            "api-server": ["airflow", "api-server"],
            "dag-processor": ["airflow", "dag-processor"],
            # Its log server would listen on every interface.
            "scheduler": [
                sys.executable,
                str(self.home / "warm_airflow.py"),
                "scheduler",
                "--skip-serve-logs",
            ],
        }
        if "MLflow" in self.ports:
            commands["mlflow"] = [
                *("mlflow", "server", "--app-name", "basic-auth", "--workers", "1", "--no-serve-artifacts"),
                *("--host", HOST, "--port", str(self.mlflow_port), "--backend-store-uri", self.tracking_uri),
            ]
        return commands

    def _write_mlflow_auth_file(self) -> Path:
        auth = {
            "admin_username": USER,
            "database_uri": f"sqlite:///{self.home / 'mlflow_auth.db'}",
            "default_permission": "READ",
            "auth_cache_ttl_seconds": "60",
        }
        return write_ini(self.home / "mlflow_auth.ini", {"mlflow": auth})


def _check_free(name: str, port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise NesyDropError(
            f"{name} cannot listen on port {port}: {error.strerror}. "
            f"Choose another with --{name.lower()}-port."
        ) from error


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
