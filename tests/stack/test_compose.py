"""What docker/ promises, as far as that can be checked without a Docker engine."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from dotenv import dotenv_values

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
