"""Installs and starts the real servers that tests, benchmarks and scripts run against."""
