"""The Common Expression Language, compiled to closures over plain dicts and lists."""
