"""Real servers on loopback ports: `with RedisServer(find_binaries()) as redis: ...`."""

from tests.support.binaries import find_binaries
from tests.support.control_plane import Account, ControlPlane, rule
from tests.support.stores import PostgresServer, RedisServer

__all__ = ["Account", "ControlPlane", "PostgresServer", "RedisServer", "find_binaries", "rule"]
