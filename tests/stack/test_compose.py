"""What docker/ promises, as far as that can be checked without a Docker engine."""

import os
import re
import subprocess
import tomllib
from pathlib import Path
from threading import Thread

import boto3
import pytest
from dotenv import dotenv_values
from flask import request
from moto.server import create_backend_app
from werkzeug.serving import make_server

from tests.stack.cluster import DOCKER, compose_services

pytestmark = pytest.mark.services

DOCKERFILE = (DOCKER / "Dockerfile").read_text()


@pytest.fixture(scope="module")
def env_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("compose") / ".env"
    subprocess.run([DOCKER / "write-secrets", path], check=True)
    return path


@pytest.fixture(scope="module")
def services(env_file):
    return compose_services(env_file)


def test_only_the_two_uis_are_published_and_on_loopback(services):
    ports = {(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", [])}
    assert ports == {("airflow", "127.0.0.1"), ("mlflow", "127.0.0.1")}


def test_no_secret_has_a_default(env_file, tmp_path):
    lines = env_file.read_text().splitlines()
    for left_out in lines:
        (tmp_path / ".env").write_text("\n".join(line for line in lines if line != left_out))
        with pytest.raises(subprocess.CalledProcessError):
            compose_services(tmp_path / ".env")


def test_secrets_are_private_fresh_and_never_overwritten(env_file, tmp_path):
    secrets = dotenv_values(env_file)
    subprocess.run([DOCKER / "write-secrets", tmp_path / ".env"], check=True)
    assert set(secrets.values()).isdisjoint(dotenv_values(tmp_path / ".env").values())
    assert env_file.stat().st_mode & 0o777 == 0o600
    assert subprocess.call([DOCKER / "write-secrets", env_file]) != 0
    assert dotenv_values(env_file) == secrets


def test_every_build_target_and_mounted_file_exists(services):
    for service in services.values():
        if build := service.get("build"):
            recipe = Path(build["context"], build["dockerfile"]).read_text()
            assert f"FROM runtime AS {build['target']}\n" in recipe
        assert all(
            Path(each["source"]).exists() for each in service.get("volumes", []) if each["type"] == "bind"
        )


def test_the_build_context_holds_all_that_the_wheel_is_made_from():
    project = tomllib.loads((DOCKER.parent / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    let_in = re.findall(r"^!(.+)$", (DOCKER.parent / ".dockerignore").read_text(), re.MULTILINE)
    assert {*wheel["packages"], *wheel["force-include"], project["project"]["readme"]} <= set(let_in)


def test_images_are_pinned_to_a_release_and_to_the_makefiles_torch(services):
    images = [each["image"] for each in services.values() if "image" in each]
    assert all(re.search(r":\d+\.\d+", image) for image in images + re.findall(r"FROM (\S+:\S+)", DOCKERFILE))
    torch = re.compile(r"torch==[\d.]+")
    assert set(torch.findall(DOCKERFILE)) == set(torch.findall((DOCKER.parent / "Makefile").read_text()))


def test_a_bucket_that_exists_is_used_in_its_region_with_the_marker_last(env_file, tmp_path):
    requests, server = [], make_server("127.0.0.1", 0, moto := create_backend_app("s3"), threaded=True)
    moto.before_request(lambda: requests.append((request.method, request.path, request.authorization)))
    Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.port}"
    boto3.client("s3", "us-east-1", None, False, None, endpoint, "test", "test").create_bucket(Bucket="ours")
    requests.clear()
    own = f"S3_ENDPOINT={endpoint}\nS3_REGION=eu-west-2\nS3_BUCKET=ours\n"
    (tmp_path / ".env").write_text(env_file.read_text() + own)
    services = compose_services(tmp_path / ".env")
    (drop := tmp_path / "drop").mkdir()
    (drop / "studentVle.csv").write_bytes(bytes(5_000_000))
    os.utime(drop / "studentVle.csv", (1e9, 1e9))
    (drop / "_SUCCESS").touch()

    for name, command in {
        "bucket": [*services["bucket"]["entrypoint"], *services["bucket"]["command"]],
        "files": ["rclone", "sync", drop, "store:ours/drop"],
    }.items():
        environment = services[name]["environment"] | {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        subprocess.run(command, env=environment, check=True)
    server.shutdown()
    written = [path for method, path, _ in requests if method == "PUT"]
    assert written == ["/ours/drop/studentVle.csv", "/ours/drop/_SUCCESS"]
    assert all("/eu-west-2/s3/" in str(signature) for *_, signature in requests)
