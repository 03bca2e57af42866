"""What the recording of a released database and the tests of its upgrade agree on."""

from datetime import UTC, datetime

from scripts.servers.paths import REPOSITORY

FOLDER = REPOSITORY / "tests/database/released"
NAMESPACE = "released-shop"
HOME = "/etc/backscan"
KUBECONFIG = f"{HOME}/prod.kubeconfig"
VIEWS = (
    *("v_results", "v_findings", "v_policy_reports", "v_health", "v_changes"),
    *("v_policies", "v_runs", "v_gaps", "v_tallies", "v_clusters"),
)


def view_rows(installation, view):
    """As JSON values."""
    return [
        {
            column: value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value
            for column, value in row._asdict().items()
        }
        for row in installation.rows(f"SELECT * FROM {view}")
    ]
