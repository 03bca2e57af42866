"""The images of an object: how patterns see them, and which digests a Pod really runs."""

import re
from collections.abc import Iterator
from functools import lru_cache

from backscan.engine.pod_templates import CONTAINER_LISTS
from backscan.lookups.images import address_of
from backscan.objects import dig
from backscan.policies.compiled import Subject
from backscan.registry.logins import DOCKER_HUB
from backscan.values.images import Image, parse_image

# Without a repository in front it is the digest of the image's config, which nobody signs.
_IMAGE_ID = re.compile(r".+@(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})")


@lru_cache(maxsize=4096)
def spellings(image: Image) -> tuple[str, ...]:
    """Every way to write it, so that no spelling slips past a pattern that selects images."""
    host, path = address_of(image)
    names = [image.repository, f"{host}/{path}"]
    if host == DOCKER_HUB:
        names += [f"docker.io/{path}", f"docker.io/{path.removeprefix('library/')}"]
    tag, digest = image.tag and f":{image.tag}", image.digest and f"@{image.digest}"
    endings = filter(None, (tag, digest, tag + digest))
    return tuple(dict.fromkeys(name + ending for ending in endings for name in names))


def running_digests(subject: Subject, image: Image) -> list[str]:
    """One for each way in which the Pod runs the image; empty text where that is not known."""
    is_pod = (subject.type.group, subject.type.kind) == ("", "Pod")
    return list(dict.fromkeys(_running(subject, image) if is_pod else ())) or [""]


def _running(pod: Subject, image: Image) -> Iterator[str]:
    for group in CONTAINER_LISTS:
        statuses = dig(pod.resource, "status", f"{group[:-1]}Statuses") or ()
        ids = {dig(each, "name"): str(dig(each, "imageID")) for each in statuses}
        for container in dig(pod.resource, "spec", group) or ():
            if parse_image(str(dig(container, "image"))) == image:
                found = _IMAGE_ID.fullmatch(ids.get(dig(container, "name"), ""))
                yield found[1] if found else ""
