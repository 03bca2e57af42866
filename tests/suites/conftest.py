import pytest

from backscan.files.yaml_text import dump_yaml
from backscan.suites.running import run_suites


@pytest.fixture
def write_suite(tmp_path):
    """Each list of documents in `files` becomes a file of that name."""

    def write(policies, resources, results, files=None, **fields):
        test = {"apiVersion": "cli.kyverno.io/v1alpha1", "kind": "Test", "metadata": {"name": "t"}}
        test |= {"policies": ["policies.yaml"], "resources": ["resources.yaml"], "results": results}
        given = {"policies": policies, "resources": resources, "kyverno-test": [test | fields]}
        for name, documents in (given | (files or {})).items():
            (tmp_path / f"{name}.yaml").write_text("---\n".join(map(dump_yaml, documents)))
        return tmp_path / "kyverno-test.yaml"

    return write


@pytest.fixture
def run_suite(write_suite):
    def run(*arguments, **fields):
        (result,) = run_suites([write_suite(*arguments, **fields)])
        assert not result.error
        return result

    return run
