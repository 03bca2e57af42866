"""The dashboard: a read-only site, rendered on the server from the database."""
