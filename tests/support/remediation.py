"""Plans made, applied and undone in one namespace of the test cluster, through the fault proxy."""

import itertools
import threading

from scripts.servers.proxy import ALWAYS
from tests.support.samples import OWNER, api_version_of, config_map, patch_existing

# Never settles: each pass adds another x.
TALLY = {"data": {"mode": "{{ target.data.mode }}x"}}
WRITE = r"^(?!.*dryRun)"
WRITE_TO_OBJECT = WRITE + ".*/namespaces/"


class Site:
    def __init__(self, installation, proxy, namespace):
        self.backscan = installation
        self.proxy = proxy
        self.cluster = proxy.control_plane
        self.namespace = namespace
        installation.configure(proxy.kubeconfig, writes_per_second=1000)

    def config_maps(self, *names, **labels):
        for name in names:
            self.cluster.create(config_map(name, self.namespace, **labels))

    def policy(self, patch, kind="ConfigMap", name="tidy"):
        return patch_existing(name, self.namespace, patch, kind, api_version_of(kind))

    def run_plan(self, *policies, options=(), kubeconfig=None):
        path = self.backscan.write("given.yaml", *policies)
        source = ["--cluster", "--kubeconfig", kubeconfig or self.proxy.kubeconfig]
        return self.backscan.run("plan", path, *source, *options)

    def preview(self, *policies, **options):
        return self.run_plan(*policies, options=["-o", "json"], **options).json

    def plan(self, patch=OWNER, kind="ConfigMap"):
        return self.preview(self.policy(patch, kind))["plan"]

    def apply(self, plan, *options):
        return self.backscan.run("apply", plan, "--yes", *options)

    def undo(self, plan):
        return self.backscan.run("undo", plan, "--yes")

    def get(self, name, kind="ConfigMap"):
        return self.cluster.get(api_version_of(kind), kind, self.namespace, name)

    def labels(self, name, kind="ConfigMap"):
        return self.get(name, kind)["metadata"].get("labels", {})

    def edit(self, name, change, kind="ConfigMap", subresource=""):
        self.cluster.patch(api_version_of(kind), kind, self.namespace, name, change, subresource)

    def label(self, name, kind="ConfigMap", **labels):
        self.edit(name, {"metadata": {"labels": labels}}, kind)

    def changes(self, plan):
        rows = self.backscan.rows("SELECT * FROM v_changes WHERE plan = :plan", plan=plan)
        assert all(row.status and row.reason for row in rows)
        return {row.name: row for row in rows}

    def statuses(self, plan):
        return {name: row.status for name, row in self.changes(plan).items()}

    def results(self):
        query = "SELECT name, result FROM v_results WHERE namespace = :namespace"
        return dict(self.backscan.rows(query, namespace=self.namespace))

    def writes(self):
        return self.proxy.seen("PATCH", WRITE)

    def on_write(self, action, **options):
        self.proxy.on("PATCH", WRITE, action, **options)

    def kill_at_write(self, *arguments, landed, after=0, method="PATCH"):
        """Runs a command as a process, and kills it while it waits for a write's answer."""
        reached, killed = threading.Event(), threading.Event()

        writes = itertools.count()

        def hold(exchange):
            # A deletion says in its body that it is a dry run.
            if b"dryRun" in exchange.asked.body or next(writes) != after:
                return
            if landed:
                exchange.ask_server()
            reached.set()
            killed.wait()
            exchange.hang_up()

        self.proxy.on(method, WRITE_TO_OBJECT, hold, times=ALWAYS)
        process = self.backscan.spawn(*arguments)
        try:
            process.wait_until(reached.is_set)
            process.stop()
        finally:
            killed.set()
