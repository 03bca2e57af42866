"""backscan's database. Private: the stable interface is its views."""

__all__: list[str] = []
