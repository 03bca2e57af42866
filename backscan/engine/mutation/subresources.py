"""How a rule sees an object through a subresource, and what of its patch the server keeps."""

from backscan.errors import EvaluationError
from backscan.objects import Json, dig
from backscan.policies.compiled import Subject

STATUS = "status"
_SCALE = "scale"


def view_of(target: Subject, subresource: str) -> Subject:
    """An error does not quote the subresource, which a variable can take from a Secret."""
    if not subresource:
        return target
    served = target.type
    # Files say nothing about the subresources of a kind that they do not define.
    is_unknown = not served.subresources and not target.lookups.catalog().is_live
    if subresource not in served.subresources and not is_unknown:
        raise EvaluationError(f"{served} does not have the subresource that the target names")
    if subresource == STATUS:
        return target
    if subresource == _SCALE and served.group in ("", "apps"):
        scale = target.lookups.cluster.get(served, target.ref.namespace, target.ref.name, _SCALE)
        if scale is None:
            raise EvaluationError(f"{target.ref} is gone")
        replicas = dig(target.resource, "spec", "replicas")
        scale = scale if replicas is None else scale | {"spec": {"replicas": replicas}}
        return Subject(scale, target.ref, served, target.lookups)
    raise EvaluationError(f"patching that subresource of {served} is not supported")


def written_back(resource: Json, view: Json, patched: Json, subresource: str) -> Json:
    """`resource` itself if the patch changed nothing that the subresource covers."""
    if not subresource:
        return patched
    if subresource == STATUS:
        status = patched.get(STATUS)
        return resource if status == view.get(STATUS) else resource | {STATUS: status or {}}
    replicas = dig(patched, "spec", "replicas") or 0
    if replicas == (dig(view, "spec", "replicas") or 0):
        return resource
    return resource | {"spec": (resource.get("spec") or {}) | {"replicas": replicas}}
