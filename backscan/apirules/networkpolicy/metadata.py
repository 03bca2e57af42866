"""Validation of the metadata that every built-in object has."""

from backscan.apirules.networkpolicy.wording import (
    Problems,
    forbidden,
    invalid,
    invalid_for,
    required,
    shown,
    too_long,
)
from backscan.fields import Field
from backscan.values import names

_ANNOTATION_BYTES = 256 * 1024
_GENERATED_PREFIX_LENGTH = 58
_OPPOSED_FINALIZERS = {"orphan", "foregroundDeletion"}
_STANDARD_FINALIZERS = {"kubernetes", *_OPPOSED_FINALIZERS}
_DELETION_FIELDS = ("deletionTimestamp", "deletionGracePeriodSeconds")


def metadata_problems(metadata: Field) -> Problems:
    yield from _name_problems(metadata["name"], metadata["generateName"])
    # A manifest may leave its namespace to whoever applies it.
    if namespace := metadata["namespace"].text():
        yield from invalid_for(metadata["namespace"], names.dns_label_faults(namespace))
    yield from label_problems(metadata["labels"])
    yield from _annotation_problems(metadata["annotations"])
    yield from _owner_problems(metadata["ownerReferences"])
    yield from _finalizer_problems(metadata["finalizers"])


def metadata_change_problems(stored: Field, new: Field) -> Problems:
    being_deleted = stored["deletionTimestamp"].present
    # The server fills these in from the stored object where an update leaves them out.
    for name in ("name", "namespace", "uid", *(() if being_deleted else _DELETION_FIELDS)):
        if new[name].value not in (None, "", stored[name].value):
            yield invalid(new[name], "field is immutable")
    added = sorted(set(new["finalizers"].texts()) - set(stored["finalizers"].texts()))
    if being_deleted and added:
        yield forbidden(
            new["finalizers"],
            "no new finalizers can be added if the object is being deleted, "
            f"found new finalizers []string{{{', '.join(map(shown, added))}}}",
        )


def label_problems(labels: Field) -> Problems:
    for key, value in labels.mapping().items():
        yield from invalid_for(Field(key, labels.path), names.qualified_name_faults(key))
        yield from invalid_for(Field(value, labels.path), names.label_value_faults(value))


def _name_problems(name: Field, generate_name: Field) -> Problems:
    if prefix := generate_name.text():
        # A prefix may end in a hyphen, and the server then overlooks the character before it too.
        checked = f"{prefix[:-2]}a" if len(prefix) > 1 and prefix.endswith("-") else prefix
        yield from invalid_for(generate_name, names.subdomain_faults(checked))
        name = Field(name.text() or f"{prefix[:_GENERATED_PREFIX_LENGTH]}xxxxx", name.path)
    if name.text():
        yield from invalid_for(name, names.subdomain_faults(name.text()))
    else:
        yield required(name, "name or generateName is required")


def _annotation_problems(annotations: Field) -> Problems:
    entries = annotations.mapping()
    for key in entries:
        reasons = names.qualified_name_faults(key.lower())
        yield from invalid_for(Field(key, annotations.path), reasons)
    if sum(names.byte_length(key + value) for key, value in entries.items()) > _ANNOTATION_BYTES:
        yield too_long(annotations, _ANNOTATION_BYTES)


def _owner_problems(owners: Field) -> Problems:
    controllers = []
    for element in owners.elements():
        # The server's paths have no index here.
        owner = Field(element.value, owners.path)
        api_version, kind = owner["apiVersion"].text(), owner["kind"].text()
        group, _, version = api_version.rpartition("/")
        if not version or "/" in group:
            yield invalid(owner["apiVersion"], "version must not be empty")
        for name in ("kind", "name", "uid"):
            if not owner[name].text():
                yield invalid(owner[name], "must not be empty")
        if (group, version, kind) == ("", "v1", "Event"):
            yield invalid(owner, "/v1, Kind=Event is disallowed from being an owner")
        if owner["controller"].flag():
            controllers.append(f"{kind}/{owner['name'].text()}")
    for other in controllers[1:]:
        yield invalid(
            owners,
            "Only one reference can have Controller set to true. "
            f'Found "true" in references for {controllers[0]} and {other}',
        )


def _finalizer_problems(finalizers: Field) -> Problems:
    for finalizer in finalizers.elements():
        name = finalizer.text()
        yield from invalid_for(Field(name, finalizers.path), names.qualified_name_faults(name))
        if "/" not in name and name not in _STANDARD_FINALIZERS:
            reason = "name is neither a standard finalizer name nor is it fully qualified"
            yield invalid(finalizer, reason)
    if _OPPOSED_FINALIZERS.issubset(finalizers.texts()):
        yield invalid(finalizers, "finalizer orphan and foregroundDeletion cannot be both set")
