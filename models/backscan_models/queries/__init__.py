"""Read-only questions, for commands, the dashboard and the metrics."""
