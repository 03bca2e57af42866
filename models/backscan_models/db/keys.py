"""Keys that any process can work out without asking the database."""

from functools import lru_cache
from hashlib import blake2b

from sqlalchemy import ColumnElement
from sqlmodel import col

from backscan.objects import Ref
from backscan.problems import Workload


def hashed_id(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=8).digest()) >> 1


def object_key(cluster_id: int, ref: Ref) -> bytes:
    """Sorts by cluster, kind and namespace, so that a page's rows lie together on disk."""
    prefix = key_prefix(cluster_id, ref.group, ref.kind, ref.namespace)
    return prefix + _short(f"{ref.namespace}/{ref.name}", 12)


@lru_cache(maxsize=1024)
def key_prefix(cluster_id: int, group: str = "", kind: str = "", namespace: str = "") -> bytes:
    """The start of every key in that cluster, kind and namespace, as far as they are given."""
    prefix = cluster_id.to_bytes(4)
    if kind:
        prefix += _short(f"{group}/{kind}", 8)
    if kind and namespace:
        prefix += _short(namespace, 4)
    return prefix


@lru_cache(maxsize=4096)
def workload_key(cluster_id: int, workload: Workload) -> bytes:
    group, kind, namespace, name = workload
    group_and_kind = kind_part(key_prefix(cluster_id, group, kind))
    return workload_prefix(cluster_id, kind, namespace, name) + group_and_kind


def workload_prefix(cluster_id: int, kind: str, namespace: str, name: str) -> bytes:
    """Namesakes in other API groups share it. A namespace's workloads lie together."""
    return workloads_prefix(cluster_id, namespace) + _short(f"{kind}/{namespace}/{name}", 9)


@lru_cache(maxsize=1024)
def workloads_prefix(cluster_id: int, namespace: str) -> bytes:
    return key_prefix(cluster_id) + _short(namespace, 3)


def kind_part(key: bytes) -> bytes:
    """The bytes of an object's key that stand for its group and kind."""
    return key[4:12]


def starts_with(key: bytes, prefix: bytes) -> ColumnElement[bool]:
    """A condition on a key column that its index can answer."""
    return col(key).between(prefix, prefix + b"\xff" * 32)


def _short(text: str, size: int) -> bytes:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=size).digest()
