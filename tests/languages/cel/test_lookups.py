import pytest

from backscan.cluster.files.cluster import FileCluster
from backscan.errors import ClusterUnavailableError
from backscan.languages.cel.library.lookups import lookup_bindings
from backscan.languages.cel.program import LazyFields, compile_expression
from backscan.lookups.lookups import Lookups
from tests.support.expressions import assert_fails, assert_gives, evaluate
from tests.support.samples import config_map


def named_map(namespace, name, **labels):
    return config_map(name, namespace, {"owner": name}, **labels)


OBJECTS = [named_map("shop", "a", tier="web"), named_map("shop", "b"), named_map("bank", "c")]
OBJECTS += [named_map("shop", "d") | {"apiVersion": "example.com/v1beta1", "kind": "Gadget"}]


def readers(policy_namespace="", **options):
    return lookup_bindings(Lookups(FileCluster.of(OBJECTS), **options), policy_namespace)


@pytest.mark.parametrize(
    ("policy_namespace", "call", "names"),
    [
        ("", "[resource.Get('v1', 'configmaps', 'bank', 'c')]", ["c"]),
        ("", "[resource.Get(resource.ToGVR('v1', 'ConfigMap'), 'shop', 'a')]", ["a"]),
        ("", "resource.List('v1', 'configmaps', '').items", ["a", "b", "c"]),
        ("", "resource.List('v1', 'configmaps', 'shop', {'tier': 'web'}).items", ["a"]),
        ("", "resource.List('example.com/v1', 'gadgets', '').items", ["d"]),
        ("", "resource.List('apps/v1', 'deployments', '').items", []),
        ("shop", "[resource.Get('v1', 'configmaps', 'b')]", ["b"]),
        ("shop", "resource.List('v1', 'configmaps').items", ["a", "b"]),
        ("shop", "resource.List(resource.ToGVR('v1', 'ConfigMap'), {'tier': 'web'}).items", ["a"]),
    ],
)
def test_reads_objects(policy_namespace, call, names):
    assert_gives(f"{call}.map(found, found.data.owner).sort()", names, **readers(policy_namespace))


@pytest.mark.parametrize(
    ("policy_namespace", "call", "problem"),
    [
        ("", "resource.Get('v1', 'configmaps', 'shop', 'gone')", '"gone" not found'),
        ("", "resource.List('v1', 'configmaps')", "only a namespaced policy"),
        ("", "resource.List('v1', 'configmap', '')", "does not serve configmap in v1"),
        ("", "resource.List('example.com/v1', 'widgets', '')", "CustomResourceDefinition"),
        ("", "resource.ToGVR('v1', 'Widget')", "no matches for kind"),
        ("", "resource.Post('v1', 'configmaps', 'shop', {})", "reviews can be posted"),
        ("", "globalContext.Get('gone')", "gone"),
        ("shop", "resource.Get('v1', 'configmaps', 'bank', 'c')", "only that namespace"),
        ("shop", "resource.List('v1', 'configmaps', '')", "only that namespace"),
    ],
)
def test_refusals(policy_namespace, call, problem):
    assert_fails(call, problem, **readers(policy_namespace))


def test_reads_a_global_entry():
    source = {"version": "v1", "resource": "configmaps", "namespace": "bank"}
    entries = {
        "settings": {"metadata": {"name": "settings"}, "spec": {"kubernetesResource": source}}
    }
    text = "globalContext.Get('settings', '').map(found, found.data.owner)"
    assert_gives(text, ["c"], **readers(global_entries=entries))


class Unreachable(FileCluster):
    def get(self, *arguments):
        raise ClusterUnavailableError("no answer")


@pytest.mark.parametrize(
    "text",
    ["{} || true", "{} && false", "[1, 2].exists(n, n == 2 || {})", "cel.bind(a, {}, true)"],
)
@pytest.mark.parametrize("read", ["resource.Get('v1', 'configmaps', 'shop', 'a')", "variables.a"])
def test_an_unavailable_cluster_is_never_absorbed(text, read):
    bindings = lookup_bindings(Lookups(Unreachable.of(OBJECTS)), "")
    program = compile_expression("resource.Get('v1', 'configmaps', 'shop', 'a')")
    bindings["variables"] = LazyFields({"a": program}, bindings)
    for _ in range(2):
        with pytest.raises(ClusterUnavailableError):
            evaluate(text.format(read), **bindings)


def test_calls_a_service_only_where_its_host_is_allowed(echo):
    assert_fails("http.Get(url)", "allow", url=echo.url, **readers())
    assert echo.requests == []
    text = "[http.Client('').Get(url), http.Post(url, {'a': 'b'}, {'Tier': 'gold'})]"
    expected = [
        {"method": "GET", "tier": None, "body": None},
        {"method": "POST", "tier": "gold", "body": {"a": "b"}},
    ]
    assert_gives(text, expected, url=echo.url, **readers(allowed_hosts=["127.0.0.1"]))
