"""The steps of a run. Private: the stable interface is the names and arguments of the tasks."""

__all__: list[str] = []
