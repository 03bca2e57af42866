"""Reports to write, and the text that a format makes of them."""

import io
from datetime import UTC, datetime

from backscan.objects import Ref
from backscan.reports.formats import Format, write_reports
from backscan.reports.heading import Heading
from backscan.results import Outcome, PolicyInfo, Report, Verdict

TIME = datetime(2030, 1, 31, tzinfo=UTC)


def judgement(policy, outcome, message="", *, rule="", severity="", properties=()):
    info = PolicyInfo("ClusterPolicy", "", policy, "kyverno", severity, "Safety")
    return info, Verdict(rule, Outcome(outcome), message, properties)


def report(name, *judgements, namespace="shop", uid=""):
    return Report(Ref("v1", "Pod" if namespace else "Node", namespace, name), uid, judgements)


def written(format, reports, *, status="complete", out=None, **heading):
    out = out or io.BytesIO()
    run = {"id": 7, "status": status, "cluster": "prod"}
    write_reports(Format(format), iter(reports), out, Heading(run, TIME, **heading))
    return out.getvalue().decode()
