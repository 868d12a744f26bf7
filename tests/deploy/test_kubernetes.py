"""The manifests as kustomize renders them."""

import subprocess
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import pytest
import yaml

from searchwell.settings import Settings, load
from searchwell.settings.tokens import token_file
from tests.support.programs import require

KUBERNETES = Path(__file__).parents[2] / "deploy" / "kubernetes"


def rendered(name):
    kubectl = require("kubectl", "micromamba install kubernetes-client")
    text = subprocess.check_output([kubectl, "kustomize", KUBERNETES / name])
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(text)}


def server_of(objects):
    """Its pod, its container and its environment."""
    pod = objects["Deployment", "searchwell"]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    source = container["envFrom"][0]["configMapRef"]["name"]
    return pod, container, objects["ConfigMap", source]["data"]


@pytest.mark.parametrize("name", ["base", "replicas"])
def test_the_settings_are_real_and_fit_the_pod(name):
    pod, container, environment = server_of(rendered(name))
    assert {name.lower() for name in environment} <= set(Settings.model_fields)
    assert load(environment).mcp_port == container["ports"][0]["containerPort"]
    mounted = {mount["mountPath"] for mount in container["volumeMounts"]}
    files = [value for name, value in environment.items() if name.endswith("_FILE")]
    assert {str(PurePosixPath(file).parent) for file in files} == mounted - {"/data"}
    assert container["readinessProbe"]["httpGet"]["path"] == "/health"
    assert "tcpSocket" in container["livenessProbe"]
    assert pod["terminationGracePeriodSeconds"] == 45


def test_every_pod_is_locked_down_and_no_secret_is_applied():
    objects = rendered("replicas")
    assert "Secret" not in {kind for kind, _ in objects}
    for name in ("searchwell", "searchwell-valkey"):
        template = objects["Deployment", name]["spec"]["template"]
        assert template["spec"]["securityContext"]["runAsNonRoot"]
        assert template["spec"]["containers"][0]["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
        policy = objects["NetworkPolicy", name]["spec"]
        assert policy["podSelector"]["matchLabels"] == template["metadata"]["labels"]
        assert policy["policyTypes"] == ["Ingress", "Egress"]


def test_replicas_keep_no_sessions_and_share_a_store_and_a_key():
    objects = rendered("replicas")
    settings = load(server_of(objects)[2])
    assert objects["Deployment", "searchwell"]["spec"]["replicas"] > 1
    assert settings.mcp_stateless and settings.fence_signing_key_file
    valkey = urlsplit(settings.valkey_url)
    assert objects["Service", valkey.hostname]["spec"]["ports"][0]["port"] == valkey.port


def test_the_example_secret_lets_nobody_in():
    secret = yaml.safe_load((KUBERNETES / "base" / "secret.example.yaml").read_text())
    table = token_file(secret["stringData"]["tokens"].encode())
    assert table.problems and not table.identities
