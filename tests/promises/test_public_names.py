"""What users' programs may rely on. These lists only grow: never rename or remove an entry."""

import inspect
import pkgutil
from importlib import import_module
from typing import get_type_hints

import pytest
import sqlalchemy
import typer
from celery import Celery

import backscan
import backscan_tasks
from backscan.reports.formats import Format
from backscan_tasks.celery.tasks import register_tasks
from backscan_tasks.settings import ClusterSettings, Settings
from backscan_worker import cli
from backscan_worker.dashboard.site import PAGES

EXPORTS = "BackscanError InputError Policies __version__ load_policies plan scan"
FUNCTIONS = {
    "load_policies": "paths",
    "scan": "policies objects registries trusted_root",
    "plan": "policies objects retrofit registries ttl",
}

OUTPUT = "--output -o"
NAMESPACE = "--namespace -n"
ACCOUNT = "--kubeconfig --context"
SOURCE = f"--resource -r --cluster {ACCOUNT} {NAMESPACE} {OUTPUT}"
EXCEPTIONS = "--exceptions --exception -e"
CHOICE = "--policy --exclude-policy"
COMMANDS = {
    "": "--version --install-completion --show-completion",
    "scan": f"{SOURCE} {EXCEPTIONS} --name --all-rules --fail-on "
    f"--generate-exceptions --expires-in {CHOICE} --set-severity --installed --baseline --reason",
    "compare": f"{SOURCE} {EXCEPTIONS} --with",
    "convert": "--resource -r --cluster --kubeconfig --context --namespace -n "
    "--to --partial --guess-plurals",
    "plan": f"{SOURCE} {EXCEPTIONS} --name --retrofit --ttl",
    "fix": f"--resource -r {EXCEPTIONS} {CHOICE} --write --allow",
    "health": f"{SOURCE} --name",
    "apply": f"{ACCOUNT} {OUTPUT} --yes -y --allow --max-changes --canary --canary-timeout",
    "undo": f"{ACCOUNT} {OUTPUT} --yes -y",
    "lint": OUTPUT,
    "test": f"{OUTPUT} --policies --file-name",
    "runs": f"{OUTPUT} --cluster --limit",
    "report": f"{OUTPUT} {NAMESPACE} --cluster --policy --owner"
    " --as-of --severity --result --fail-on",
    "diff": OUTPUT,
    "doctor": OUTPUT,
    "prune": f"{OUTPUT} --cluster --yes -y",
    "rebind": "",
    "publish": "",
    "unpublish": f"{ACCOUNT} --yes -y",
    "request": f"{OUTPUT} {NAMESPACE} --cluster --policy --plan --wait --timeout --fail-on",
    "worker": "--concurrency -c --listen --log-level",
    "scheduler": "--listen --log-level",
    "dashboard": "--host --port --log-level",
    "notify": "",
    "notify test": "",
    "policy": "",
    "policy apply": "",
    "policy list": OUTPUT,
    "policy get": f"{OUTPUT} {NAMESPACE} --kind",
    "policy delete": f"{NAMESPACE} --kind",
}
FORMATS = "table json policyreport openreports sarif junit csv wide"

SETTINGS = (
    "clusters policies schedule remediation max_changes writes_per_second protected_namespaces "
    "canary canary_timeout_seconds exception_namespaces allowed_hosts keep_runs_days "
    "registries trusted_root image_cache_seconds kyverno_namespace "
    "keep_findings_days steady_seconds all_rules default_registry protected_kinds allow "
    "ttl ttl_kinds "
    "owner_label rollout_seconds notify dashboard_url dashboard_tokens refresh_seconds"
)
CLUSTER_SETTINGS = (
    "name kubeconfig context installed_policies publish publish_passes reports_per_second"
)

# In order, since a task can be called with positional arguments.
TASKS = {
    "backscan.scan": "cluster policies namespace",
    "backscan.scan_policy": "policy cluster run",
    "backscan.mutate_existing": "policy cluster run",
    "backscan.apply": "plan",
    "backscan.undo": "plan",
}

ROUTES = {
    "/": "days owner",
    "/findings": "q cluster namespace kind policy owner severity result state days dormant page",
    "/workload": "cluster kind name group namespace dormant page",
    "/object": "cluster kind name group namespace page",
    "/policies": "cluster owner",
    "/exceptions": "cluster page",
    "/health": "cluster namespace status page",
    "/runs": "cluster action status page",
    "/runs/{id}": "id",
    "/plans": "cluster page",
    "/plans/{id}": "id status page",
}

OBJECT = "cluster kind namespace name api_version"
WORKLOAD = "workload_kind workload_name dormant"
RESULT = (
    f"{OBJECT} {WORKLOAD} policy rule result message severity category policy_kind generation "
    "action properties owner"
)
VIEWS = {
    "v_results": RESULT,
    "v_findings": f"{RESULT} first_seen resolved_at resolution first_run resolved_run",
    "v_policy_reports": f"{OBJECT} {WORKLOAD} uid pass fail warn error skip owner",
    "v_health": f"{OBJECT} status message since owner",
    "v_changes": f"{OBJECT} plan status applied_at reason diff planned_at undone_at action holds "
    "owner",
    "v_policies": "name kind generation ready namespace message origin cluster created_at state",
    "v_runs": "id cluster status started_at finished_at action started_by namespace plan",
    "v_jobs": "run cluster policy policy_kind action generation status reason finished_at",
    "v_problems": "cluster namespace workload_group workload_kind workload_name policy rule "
    "severity state owner first_seen reopened opened_at resolved_at resolution",
    "v_publishing": "cluster format reports pending failed problem failure reconciled_at",
    "v_exceptions": "id namespace name cluster origin policies reason expires_at waived state",
    "v_waivers": f"{OBJECT} exception_id exception_namespace exception reason expires_at policy "
    "rule workload_kind workload_name",
    "v_gaps": "run message",
    "v_tallies": "run cluster finished_at status result severity count",
    "v_clusters": "cluster live status last_run scanned_at complete_at stale_at refreshed_at "
    "refresh_problem",
}


def commands(command, words=()):
    yield " ".join(words), command
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, (*words, name))


def as_sets(promised):
    return {key: set(names.split()) for key, names in promised.items()}


def arguments_of(function):
    return " ".join(inspect.signature(function).parameters)


def test_python_names():
    assert backscan.__all__ == EXPORTS.split()
    assert {name: arguments_of(getattr(backscan, name)) for name in FUNCTIONS} == FUNCTIONS
    assert {name for name in vars(backscan.Policies) if name[0] != "_"} == {"names", "left_out"}
    assert backscan_tasks.__all__ == ["request"]
    assert arguments_of(backscan_tasks.request) == "action cluster policies namespace plan"


@pytest.mark.parametrize(
    "name", ["backscan", "backscan_models", "backscan_tasks", "backscan_worker"]
)
def test_no_other_package_exports_anything(name):
    found = pkgutil.walk_packages(import_module(name).__path__, f"{name}.")
    packages = {name, *(each.name for each in found if each.ispkg)} - {"backscan", "backscan_tasks"}

    assert [each for each in packages if getattr(import_module(each), "__all__", [])] == []


def test_commands_and_flags():
    flags = {
        name: {flag for each in command.params for flag in each.opts if flag.startswith("-")}
        for name, command in commands(typer.main.get_command(cli.app))
    }

    assert flags == as_sets(COMMANDS)
    assert list(Format) == FORMATS.split()


def test_settings():
    assert set(Settings.__struct_fields__) == set(SETTINGS.split())
    assert set(ClusterSettings.__struct_fields__) == set(CLUSTER_SETTINGS.split())


def test_tasks():
    app = Celery(set_as_current=False)
    register_tasks(app, pytest.fail, pytest.fail)

    public = {
        name: arguments_of(task.run)
        for name, task in app.tasks.items()
        if not name.startswith(("celery.", "backscan.internal."))
    }

    assert public == TASKS


def test_dashboard_routes():
    served = {
        path: set(get_type_hints(view)["asked"].__struct_fields__) for path, view in PAGES.items()
    }

    assert served == as_sets(ROUTES)


def test_views(on_each_database, database_url):
    on_each_database.run("runs")
    engine = sqlalchemy.create_engine(database_url, poolclass=sqlalchemy.NullPool)
    schema = sqlalchemy.inspect(engine)

    columns = {
        view: {each["name"] for each in schema.get_columns(view)}
        for view in schema.get_view_names()
    }

    assert columns == as_sets(VIEWS)
    assert [view for view in VIEWS if on_each_database.rows(f"SELECT * FROM {view}")] == []
