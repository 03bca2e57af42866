"""What an exception says about itself, and what a result says about its exceptions."""

from backscan.objects import Json, dig

REASON_ANNOTATION = "backscan.io/reason"
_DESCRIPTION_ANNOTATION = "policies.kyverno.io/description"


def reason_of(exception: Json) -> str:
    names = REASON_ANNOTATION, _DESCRIPTION_ANNOTATION
    given = (dig(exception, "metadata", "annotations", name) for name in names)
    return str(next(filter(None, given), ""))
