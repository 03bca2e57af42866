"""Takes results out of the database: to receivers, and to clusters as reports."""
