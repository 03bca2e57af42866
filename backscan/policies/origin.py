"""Which classic rule a converted policy was made from."""

from typing import NamedTuple

from backscan.objects import Json, dig

# Its value is `policy/rule`, or `namespace/policy/rule`. A rule's name may have slashes of its own.
SOURCE_ANNOTATION = "backscan.io/converted-from"


class SourceRule(NamedTuple):
    """`policy` is named as results name it: `namespace/name` if it is namespaced."""

    policy: str
    rule: str

    def __str__(self) -> str:
        return f"{self.policy}/{self.rule}"


def source_of(document: Json) -> SourceRule | None:
    """None for a policy that `convert` did not write. One rule may have become several policies.

    The rule's name is the written one, which stands for its autogen copies too. It is empty for a
    cleanup policy, which has no rules.
    """
    text = dig(document, "metadata", "annotations", SOURCE_ANNOTATION)
    if not isinstance(text, str) or not text:
        return None
    depth = 2 if str(document.get("kind")).startswith("Namespaced") else 1
    parts = text.split("/", depth)
    return SourceRule("/".join(parts[:depth]), "".join(parts[depth:]))
