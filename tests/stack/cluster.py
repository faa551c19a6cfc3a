"""docker/compose.yaml without Docker: its own commands and environments, as processes on loopback.

Each service has a folder of its own, as a container would, so the workers share no workspace.
"""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
import yaml
from dotenv import dotenv_values

from nesydrop.pipeline.workspace import init_workspace
from tests.stack import processes
from tests.stack.airflow_api import AirflowApi

DOCKER = Path(__file__).parents[2] / "docker"
INHERITED = ("PATH", "LANG", "OMP_NUM_THREADS", "PYTHONPATH")
SEAWEED_PORTS = ("master.port", "volume.port", "filer.port")
SEAWEED_GRPC_PORTS = tuple(f"{name}.grpc" for name in (*SEAWEED_PORTS, "s3.port"))


def compose_services(env_file):
    command = ["docker-compose", "--file", DOCKER / "compose.yaml", "--env-file", env_file, "--profile", "*"]
    text = subprocess.check_output([*command, "config", "--format", "json"], env={"PATH": os.environ["PATH"]})
    return json.loads(text.replace(b"$$", b"$"))["services"]


class Cluster(ExitStack):
    def __init__(self, folder, params):
        super().__init__()
        self.folder, self.params, self.running = folder, params, {}
        names = ("postgres", "redis", "s3", "mlflow", "airflow", *SEAWEED_PORTS, *SEAWEED_GRPC_PORTS)
        self.ports = dict(zip(names, processes.free_ports(len(names)), strict=True))
        subprocess.run([DOCKER / "write-secrets", folder / ".env"], check=True)
        with (folder / ".env").open("a") as file:
            file.write(
                "WORKER_QUEUES=default\nGPU_WORKER_DEVICE=cpu\nNESYDROP_DROP=s3://nesydrop/drops/{as_of}\n"
            )
            file.write(f"AIRFLOW_PORT={self.ports['airflow']}\nMLFLOW_PORT={self.ports['mlflow']}\n")
        self.secrets = dotenv_values(folder / ".env")
        self.services = compose_services(folder / ".env")

    def start_all(self):
        seaweed_ports = [f"-{name}={self.ports[name]}" for name in (*SEAWEED_PORTS, *SEAWEED_GRPC_PORTS)]
        self.start("s3", ["weed", *self.command("s3"), *seaweed_ports])
        self.start(
            "redis", [*self.command("redis"), "--bind", "127.0.0.1", "--port", str(self.ports["redis"])]
        )
        self._start_postgres()
        self.start("mlflow")
        self.run("migrate", self.command("migrate"))
        self.run("bucket", [*self.services["bucket"]["entrypoint"], *self.command("bucket")])
        for name in ("airflow", "dag-processor", "worker", "gpu-worker"):
            self.start(name)
        self.airflow = AirflowApi(self.url("airflow"), self.secrets["ADMIN_PASSWORD"])
        self.wait_for_mlflow()
        self.start("scheduler")

    def wait_for_mlflow(self):
        processes.wait_until(lambda: requests.get(f"{self.url('mlflow')}/health", timeout=60), "MLflow")

    def url(self, name):
        return f"http://127.0.0.1:{self.ports[name]}"

    def files(self, *arguments):
        """`docker compose run files ...`"""
        return self.run("files", ["rclone", *map(str, arguments)])

    def place_drop(self, drop, as_of):
        self.files("copy", drop, f"store:nesydrop/drops/{as_of}")
        self.files("touch", f"store:nesydrop/drops/{as_of}/_SUCCESS")

    def finished_night(self, number, idle_ingests=0, seconds=600):
        """The runs of the three nightly DAGs. `idle_ingests` came earlier and started nothing."""
        numbers = {"ingest": number + idle_ingests, "retrain": number, "score": number}
        runs = {}
        for dag, run_number in numbers.items():
            runs[dag] = self.airflow.finished_run(dag, run_number, seconds)
            assert runs[dag]["state"] == "success", self.alerts()
        return runs

    def alerts(self):
        folder = self.folder / "alerts"
        self.files("copy", "store:nesydrop/store/alerts", folder)
        return [json.loads(path.read_bytes()) for path in sorted(folder.rglob("*.json"))]

    def tasks_run_by(self, worker):
        return set(re.findall(r"task_id='?(\w+)", (self.folder / f"{worker}.log").read_text()))

    def command(self, name):
        return [self._localised(name, word) for word in self.services[name]["command"]]

    def start(self, name, command=None, **options):
        log = self.folder / f"{name}.log"
        process = processes.start(command or self.command(name), log, **self._setting(name) | options)
        self.callback(processes.kill, process)
        self.running[name] = process

    def run(self, name, command, **options):
        done = subprocess.run(command, capture_output=True, text=True, **self._setting(name) | options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _setting(self, name):
        home = self.folder / name
        if not home.exists():
            init_workspace(home)
            (home / "airflow").mkdir()
            (home / "params.yaml").write_text(yaml.safe_dump(self.params))
        declared = self.services[name].get("environment", {})
        environment = {key: os.environ[key] for key in INHERITED if key in os.environ}
        environment |= {key: self._localised(name, value) for key, value in declared.items()}
        environment |= {"PGHOST": "127.0.0.1", "PGPORT": str(self.ports["postgres"])}
        return {"cwd": home, "env": environment | {"HOME": str(home), "AIRFLOW_HOME": str(home / "airflow")}}

    def _localised(self, name, text):
        """A container's addresses and paths, as this machine's."""
        ports, home = self.ports, self.folder / name
        if text == "5000":
            return str(ports["mlflow"])
        for inside, outside in {
            "0.0.0.0": "127.0.0.1",
            "redis:6379": f"127.0.0.1:{ports['redis']}",
            "s3:8333": f"127.0.0.1:{ports['s3']}",
            "mlflow:5000": f"127.0.0.1:{ports['mlflow']}",
            "airflow:8080": f"127.0.0.1:{ports['airflow']}",
            "--port 8080": f"--port {ports['airflow']}",
            "port=8333": f"port={ports['s3']}",
            "=/data": f"={home}",
            "/workspace/": f"{home}/",
            "/airflow/logs": f"{self.folder}/task-logs",
            "/etc/mlflow_auth.ini": f"{DOCKER}/mlflow_auth.ini",
        }.items():
            text = text.replace(inside, outside)
        return text

    def _start_postgres(self):
        """Do what the official image does on its first start."""
        home = Path(self.enter_context(TemporaryDirectory()))
        (home / "password").write_text(self.secrets["POSTGRES_PASSWORD"])
        owner = {"cwd": home}
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            shutil.chown(home, "nobody")
            owner["user"] = "nobody"
        initdb = ["initdb", "--no-sync", "--encoding=UTF8", "--auth=scram-sha-256", "--pwfile=password"]
        self.run("postgres", [*initdb, "--username=nesydrop", "data"], **owner)
        self.start("postgres", ["postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-k", ""], **owner)
        self.callback(self._stop_postgres)
        ready = ["pg_isready", "--quiet", "--host=127.0.0.1", f"--port={self.ports['postgres']}"]
        processes.wait_until(lambda: subprocess.call(ready) == 0, "Postgres")
        self.run("migrate", ["createdb", "airflow"])
        self.run("migrate", ["psql", "--set=ON_ERROR_STOP=1", f"--file={DOCKER}/databases.sql", "airflow"])

    def _stop_postgres(self):
        """A killed Postgres would leave its shared memory behind."""
        self.running["postgres"].send_signal(signal.SIGQUIT)
        self.running["postgres"].wait()
