"""As much of the KubeRay manifest as can be checked without Kubernetes."""

import shlex
from pathlib import Path

import pytest
import typer
import yaml

from theatergen.interfaces.cli.serve import serve

pytestmark = pytest.mark.cluster
MANIFEST = Path(__file__).parents[2] / "deploy" / "kuberay.yaml"
PARTS = {part["kind"]: part for part in yaml.safe_load_all(MANIFEST.read_text())}


def test_rays_autoscaler_reads_a_gpu_for_each_worker(cluster):
    import ray
    from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr

    kinds = _derive_autoscaling_config_from_ray_cr(PARTS["RayCluster"])["available_node_types"]
    assert kinds["gpu"]["resources"]["GPU"] == 1 and kinds["headgroup"]["resources"]["CPU"] == 0
    assert PARTS["RayCluster"]["spec"]["rayVersion"] == ray.__version__


def test_the_api_pods_commands_parse(cluster):
    from ray.scripts.scripts import start

    (container,) = PARTS["Deployment"]["spec"]["template"]["spec"]["containers"]
    joining, serving = map(shlex.split, container["command"][-1].splitlines())
    (app := typer.Typer()).command()(serve)
    node, server = start.make_context("start", joining[2:]), typer.main.get_command(app).make_context("", serving[3:])
    assert node.params["address"] == server.params["ray"] == f"{PARTS['RayCluster']['metadata']['name']}-head-svc:6379"
    assert server.params["port"] == container["ports"][0]["containerPort"]
