"""Connections, locks, migrations and bulk statements, alike on SQLite and PostgreSQL."""
