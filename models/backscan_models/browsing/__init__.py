"""The dashboard's queries. None of them reads the passes of a cluster, or its whole history."""
