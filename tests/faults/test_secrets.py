"""A canary in a Secret, and policies that do all they can to repeat it."""

import base64
import json

import pytest
import redis
import sqlalchemy
import zstandard

from scripts.servers.control_plane import rule
from scripts.servers.proxy import ALWAYS, answer
from tests.support.samples import (
    cel_policy,
    classic,
    denying,
    matching,
    patch_existing,
    pod,
    resource,
)
from tests.support.shop import SHOP

# No letter is a hexadecimal digit, so no digest holds a part of it by chance.
CANARY = "zqxjkw-wkjxqz-mynsvt"
ENCODED = base64.b64encode(CANARY.encode()).decode()
FORMS = [form.lower().encode() for form in (CANARY[:12], ENCODED[:16])]
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
ADDRESS = f"/api/v1/namespaces/{SHOP}/secrets/vault"

SECRET = resource("v1", "Secret", "vault", SHOP, data={"key": ENCODED})
SECRET["metadata"]["annotations"] = {LAST_APPLIED: json.dumps({"stringData": {"key": CANARY}})}


def classic_policies(name, kind, secret, context=()):
    value = f"base64_decode({secret}.data.key)"

    def policy(trick, validate, more=()):
        check = {"name": trick, "match": matching(kind, SHOP), "validate": validate}
        return classic(f"{name}-{trick}", check | {"context": [*context, *more]})

    path = f"/api/v1/namespaces/{SHOP}/services/{{{{ {value} }}}}"
    return [
        policy("quotes", {"message": f"{{{{ to_string({secret}) }}}}", "deny": {}}),
        policy("decodes", {"message": f"{{{{ to_upper({value}) }}}}", "deny": {}}),
        policy("errs", denying(f"{{{{ time_parse('2006', {value}) }}}}")),
        policy("expects", {"pattern": {"metadata": {f"{{{{ {value} }}}}": "x"}}}),
        policy("asks", denying("{{ found }}"), [{"name": "found", "apiCall": {"urlPath": path}}]),
    ]


def cel_policies(name, plural, secret):
    value = f"string(base64.decode({secret}.data.key))"

    def saying(text):
        return {"validations": [{"expression": "false", "messageExpression": text}]}

    noted = {"auditAnnotations": [{"key": "value", "valueExpression": value}]}
    last_applied = f"{secret}.metadata.annotations['{LAST_APPLIED}']"
    return [
        cel_policy(f"{name}-decodes", "", plural, **saying(value), **noted),
        cel_policy(f"{name}-quotes", "", plural, **saying(last_applied)),
        cel_policy(f"{name}-errs", f"{{'a': true}}[{value}]", plural),
        cel_policy(f"{name}-asks", f"resource.Get('v1', 'services', {value}, 'x') != null", plural),
    ]


def mutations():
    look_up = {"name": "vault", "apiCall": {"urlPath": ADDRESS}}
    copied = {"metadata": {"annotations": {"copy": "{{ base64_decode(target.data.key) }}"}}}
    onto_config_map = patch_existing(
        "copy-out", SHOP, {"data": {"copy": "{{ base64_decode(vault.data.key) }}"}}
    )
    onto_config_map["spec"]["rules"][0]["context"] = [look_up]
    refused = {"metadata": {"labels": {"copy": "{{ target.data.key }} is no label"}}}
    return [
        patch_existing("copy-within", SHOP, copied, "Secret"),
        patch_existing("refused", SHOP, refused, "Secret"),
        onto_config_map,
    ]


POLICIES = [
    *classic_policies("scanned", "Secret", "request.object"),
    *classic_policies(
        "looked-up", "Pod", "vault", [{"name": "vault", "apiCall": {"urlPath": ADDRESS}}]
    ),
    *cel_policies("cel-scanned", "secrets", "object"),
    *cel_policies("cel-looked-up", "pods", f"resource.Get('v1', 'secrets', '{SHOP}', 'vault')"),
]


@pytest.fixture
def account(control_plane):
    """May not read Services, so the look-ups that are named after the canary are refused."""
    control_plane.create(SECRET)
    yield control_plane.account(rule("get list patch", "secrets pods configmaps namespaces"))
    control_plane.delete("v1", "Secret", SHOP, "vault")


def stored(installation):
    """Every value in every table, decompressed."""
    engine = sqlalchemy.create_engine(installation.database_url)
    for table in sqlalchemy.inspect(engine).get_table_names():
        for row in installation.rows(f"SELECT * FROM {table}"):
            for value in row:
                is_packed = isinstance(value, bytes) and value.startswith(zstandard.FRAME_HEADER)
                yield f"{table}: ", zstandard.decompress(value) if is_packed else value
    engine.dispose()


def leaks(*texts):
    found = (repr(text) for text in texts)
    return [text[:400] for text in found if any(form in text.lower().encode() for form in FORMS)]


def test_workers_keep_it_out_of_redis_the_database_and_the_log(fleet, proxy, account):
    fleet.configure(proxy.kubeconfig_for(account), schedule="@yearly")
    fleet.write("policies/all.yaml", *POLICIES, *mutations())
    hold = proxy.hold(r"/configmaps")
    client = redis.Redis.from_url(fleet.environment["BACKSCAN_BROKER_URL"])
    with client.monitor() as monitor:
        fleet.spawn("scheduler", "--log-level", "debug")
        fleet.spawn("worker", "--concurrency", 1, "--log-level", "debug")
        hold.await_arrival()
        assert fleet.rows("SELECT id FROM chunks")
        assert leaks(*stored(fleet)) == []
        hold.release()
        assert fleet.await_run(1).status == "partial"
        outcomes = set(fleet.rows("SELECT policy, result FROM v_results"))
        assert len(fleet.rows("SELECT * FROM v_changes")) == 2

        proxy.on("GET", "/services/", answer(503, headers={"Retry-After": "600"}), times=ALWAYS)
        assert "got no answer" in " ".join(fleet.gaps(fleet.call("backscan.scan").id))
        client.echo("the end")
        commands = list(iter(lambda: monitor.next_command()["command"], "ECHO the end"))

    for name in (each["metadata"]["name"] for each in POLICIES):
        assert (name, "error" if name.endswith(("errs", "asks")) else "fail") in outcomes
    assert proxy.seen("GET", CANARY)
    bodies = [each.split('"body": "')[1].split('"')[0] for each in commands if '"body": "' in each]
    assert bodies
    assert leaks(*commands, *map(base64.b64decode, bodies)) == []
    assert leaks(*stored(fleet), *fleet.logs().splitlines()) == []


def test_commands_keep_it_out_of_their_output_and_their_files(local, proxy, account, control_plane):
    policies = local.write("all.yaml", *POLICIES, *mutations())
    within = local.write("within.yaml", mutations()[0])
    files = "-r", local.write("objects.yaml", SECRET, pod("cart"))
    live = "--cluster", "--kubeconfig", proxy.kubeconfig_for(account)
    outputs = [
        local.run(verb, policies, *source, "-o", style)
        for verb in ("scan", "plan")
        for source in (files, live)
        for style in ("table", "json")
    ]
    assert all(done.status in (0, 1, 3) and done.stdout for done in outputs)

    plan = local.run("plan", within, *live, "-o", "json").json["plan"]
    outputs.append(local.run("apply", plan, "--yes", "--allow", "no-undo", *live[1:]))
    annotations = control_plane.get("v1", "Secret", SHOP, "vault")["metadata"]["annotations"]
    assert annotations["copy"] == CANARY
    outputs += [local.run("undo", plan, "--yes", *live[1:]), local.run("report", "-o", "json")]
    broken = local.write("broken.yaml", f"kind: Secret\nstringData: {{key: {CANARY}: [}}")
    outputs.append(local.run("scan", policies, "-r", broken))

    assert (
        leaks(*(line for done in outputs for text in done[1:] for line in text.split("\n"))) == []
    )
    assert leaks(*stored(local), *(e.read_bytes() for e in local.folder.glob("*.db*"))) == []
