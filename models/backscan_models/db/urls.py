"""Reads the database's URL, and never quotes it."""

import re

from sqlalchemy import URL, exc, make_url

from backscan.errors import InputError

SETTING = "BACKSCAN_DATABASE_URL"
_FORMS = "use sqlite:////path/to/file.db or postgresql://USER:PASSWORD@HOST/DATABASE"
_SEVERAL_HOSTS = re.compile(r"(postgres[\w+]*://(?:.*@)?)([^/?@]*,[^/?@]*)([^@]*)")
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::([0-9]+))?")


def parse_url(text: str) -> URL:
    try:
        url = _with_hosts(text)
    except (exc.ArgumentError, ValueError):
        raise InputError("is not a database URL", field=SETTING, remedy=_FORMS) from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        # Part of the password would be taken for the host, and so be shown.
        if "@" in f"{url.host}{url.database}" or re.search(r"@.*\?[^=]*@", text):
            raise InputError("has a stray @", field=SETTING, remedy="write @ as %40")
        return url.set(drivername="postgresql+psycopg")
    is_file = url.database not in (None, "", ":memory:") and not url.host
    if url.get_backend_name() != "sqlite" or not is_file:
        raise InputError("names no SQLite file or PostgreSQL", field=SETTING, remedy=_FORMS)
    return url.set(drivername="sqlite")


def public_address(url: URL) -> str:
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    hosts, ports = (str(url.query.get(each, "")).split(",") for each in ("host", "port"))
    if len(hosts) == len(ports) > 1:
        names = (f"[{each}]" if ":" in each else each for each in hosts)
        listed = ",".join(f"{name}:{port}" for name, port in zip(names, ports, strict=True))
        return f"postgresql://{listed}/{url.database or ''}"
    return str(URL.create("postgresql", host=url.host, port=url.port, database=url.database))


def _with_hosts(text: str) -> URL:
    """SQLAlchemy takes libpq's `host1,host2` only in the query."""
    if not (several := _SEVERAL_HOSTS.fullmatch(text)):
        return make_url(text)
    hosts, ports = [], []
    for each in several[2].split(","):
        if not (found := _HOST.fullmatch(each)):
            raise ValueError
        hosts.append(found[1] or found[2])
        ports.append(found[3] or "5432")
    url = make_url(several[1] + several[3])
    # Left to itself, libpq would settle for the first host that answers, even a standby.
    query = {"target_session_attrs": "primary", **url.query}
    return url.set(query=query | {"host": ",".join(hosts), "port": ",".join(ports)})
