"""No container engine or Kubernetes cluster is needed: each file gets its own validator, and its commands are run."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from screening import __version__
from tests.catalogs import add, songs
from tests.music import borrow, tune, write_midi
from tests.serving import TOKEN, Server

ROOT = Path(__file__).parents[1]


def check(program, *arguments, **options):
    found = shutil.which(program) or shutil.which(program, path=Path(sys.executable).parent)
    if not found:
        pytest.skip(f"needs {program} on the PATH")
    done = subprocess.run([found, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def deploy(tmp_path):
    """A copy of the folder, with certificates."""
    folder = shutil.copytree(ROOT / "deploy", tmp_path / "deploy", ignore=shutil.ignore_patterns("certs", "data"))
    check("openssl", "version")
    check("sh", folder / "make-certs.sh", folder / "certs")
    return folder


def test_the_dockerfile_passes_hadolint():
    check("hadolint", ROOT / "deploy" / "Dockerfile")


def test_the_certificate_script_passes_shellcheck():
    check("shellcheck", ROOT / "deploy" / "make-certs.sh")


def test_certificates_are_valid_private_and_never_overwritten(deploy):
    certs = deploy / "certs"
    check(
        "openssl", "verify", "-x509_strict", "-CAfile", "ca.pem", "scheduler.pem", "worker.pem", "client.pem", cwd=certs
    )
    modes = {key.stem: key.stat().st_mode & 0o777 for key in certs.glob("*.key")}
    assert modes == {"scheduler": 0o600, "worker": 0o600, "client": 0o600}
    assert subprocess.run(["sh", deploy / "make-certs.sh", certs], capture_output=True, check=False).returncode == 1


def test_the_compose_file_is_valid_and_publishes_only_the_desk_on_loopback(deploy):
    services = yaml.safe_load(check("docker-compose", "--profile", "*", "config", cwd=deploy).stdout)["services"]
    assert set(services) == {"scheduler", "worker", "nightly", "desk"}
    ports = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())]
    assert ports == [("desk", "127.0.0.1")]


def test_the_kubernetes_manifests_are_valid(deploy):
    rendered = deploy / "rendered.yaml"
    (deploy / "kustomization.yaml").write_text((deploy / "kustomization.yaml").read_text().replace("# - ", "- "))
    rendered.write_text(check("kubectl", "kustomize", deploy).stdout)
    assert "kind: CronJob" in rendered.read_text()
    assert "secretName: desk-tls" in rendered.read_text()
    check("kubernetes-validate", "--strict", rendered)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as the containers' users")
def test_kubernetes_makes_a_volume_that_root_owns_writable_or_says_that_it_cannot(tmp_path):
    assert "kubernetes/volume.yaml" in (ROOT / "deploy" / "kustomization.yaml").read_text()
    *_, job = yaml.safe_load_all((ROOT / "deploy" / "kubernetes" / "volume.yaml").read_text())
    pod = job["spec"]["template"]["spec"]

    def run(container):
        user = container["securityContext"]["runAsUser"]
        return subprocess.run(container["command"], cwd=tmp_path, user=user, capture_output=True, check=False)

    tmp_path.chmod(0o755)
    refused = run(*pod["containers"])
    assert (refused.returncode, b"not writable" in refused.stderr) == (1, True)
    assert [run(container).returncode for container in pod["initContainers"] + pod["containers"]] == [0, 0]
    assert (tmp_path / "inbox").stat().st_uid == 10001


def test_the_systemd_units_are_valid(tmp_path):
    for unit in (ROOT / "deploy" / "systemd").iterdir():
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/melscreen/bin/melscreen", sys.executable))
    assert "melscreen-" not in check("systemd-analyze", "verify", *tmp_path.iterdir()).stderr


def test_the_image_is_tagged_with_the_products_version():
    for name in ("Dockerfile", "compose.yaml", "kustomization.yaml"):
        tags = re.findall(r"(?:melscreen:|newTag: )(\d[\d.]*\d)", (ROOT / "deploy" / name).read_text())
        assert set(tags) == {__version__}


def compose_command(name):
    return yaml.safe_load((ROOT / "deploy" / "compose.yaml").read_text())["services"][name]["command"].split()


def kubernetes_command(file):
    *_, deployment = yaml.safe_load_all((ROOT / "deploy" / "kubernetes" / file).read_text())
    words = deployment["spec"]["template"]["spec"]["containers"][0]["command"]
    return " ".join(words).replace("=", " ").split()


def test_kubernetes_starts_the_cluster_as_compose_does():
    assert kubernetes_command("scheduler.yaml") == compose_command("scheduler")
    assert kubernetes_command("workers.yaml") == compose_command("worker")


def test_the_containers_commands_screen_a_night_over_tls(deploy, melscreen, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def on_loopback(text):
        text = text.replace("--interface eth0", "--host 127.0.0.1").replace("//scheduler:", "//127.0.0.1:")
        return re.sub("/(certs|data)/", rf"{deploy}/\1/", text.replace("8786", str(port)))

    write_midi(deploy / "data" / "inbox" / "source.mid", tune(1))
    write_midi(deploy / "data" / "inbox" / "copy.mid", borrow(tune(2), tune(1), notes=30))
    job = deploy / "nightly.toml"
    job.write_text("settle_seconds = 0\n" + on_loopback(job.read_text()))
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION", "True")
    with ExitStack() as stack:
        started = []
        for name in ("scheduler", "worker"):
            command = [sys.executable, "-m", *on_loopback(" ".join(compose_command(name))).split()]
            started.append(stack.enter_context(psutil.Popen(command, cwd=deploy, stderr=subprocess.DEVNULL)))
            stack.callback(started[-1].terminate)
        melscreen("run", job)
        processes = [*started, *started[1].children(recursive=True)]
        listening = {c.laddr.ip for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN}
    assert listening == {"127.0.0.1"}
    [hits] = (deploy / "data" / "results").glob("*/hits.csv")
    assert re.search("^open,(copy,.*,source|source,.*,copy),", hits.read_text(), re.MULTILINE)


def test_each_deployment_starts_the_desk_alike_and_it_speaks_only_tls(deploy):
    unit = (deploy / "systemd" / "melscreen-desk.service").read_text().replace("\\\n", "")
    commands = compose_command("desk"), kubernetes_command("desk.yaml"), re.search("ExecStart=(.*)", unit)[1].split()
    assert len({tuple(word for word in command if word.startswith("--")) for command in commands}) == 1
    assert "--extra serve --extra postgres" in " ".join((deploy / "Dockerfile").read_text().split())
    (trial,) = re.findall(r"^openssl (req .*)", (ROOT / "docs" / "operations.md").read_text().replace("\\\n", ""), re.M)
    check("openssl", *trial.split(), cwd=deploy)
    add(deploy / "data" / "catalog", songs([1]))
    command = re.sub(r"\$\{\w+:-(.*?)}", r"\1", " ".join(commands[0])).replace("0.0.0.0", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = re.sub("/(certs|data)/", rf"{deploy}/\1/", command.replace("8765", str(port))).split()[2:]
    trust = ssl.create_default_context(cafile=deploy / "certs" / "desk.pem")
    with Server(*arguments, port=port) as server, server.client("", verify=trust) as browser:
        assert "Secure" in browser.post("/login", json={"token": TOKEN}).headers["set-cookie"]
        assert browser.get("/").status_code == 200
        with pytest.raises(httpx.TransportError):
            browser.get(f"http://127.0.0.1:{port}/api/health")
