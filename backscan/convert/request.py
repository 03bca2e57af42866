"""`request` and `images`, as a CEL policy has them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions import field_types as types
from backscan.convert.expressions.field_types import NAME, Sort, Type, list_type
from backscan.convert.expressions.images import images_of
from backscan.convert.expressions.scope import OWN_OBJECT, Scope, Variables, record
from backscan.convert.expressions.syntax import TRUE, Cel, among, choice, literal, relation
from backscan.convert.expressions.values import NULL, Value, constant, member, whole
from backscan.convert.kinds import type_of_kinds
from backscan.convert.source import Source
from backscan.engine.classic.actions import has_action
from backscan.engine.pod_templates import OWN_METADATA, TEMPLATE_PATHS, template_path

_OBJECT, _OLD_OBJECT, _REQUEST = Cel("object"), Cel("oldObject"), Cel("request")
_FILLED_NAME = replace(NAME, is_never_empty=True)
_SERVICE_ACCOUNT = "system:serviceaccount:"
_USER = Type(Sort.MAP, records=({"fields": {"username": "name", "groups": {"list": "name"}}},))


class Request:
    """For a rule that runs on these operations. With `is_scanned`, also on no request at all."""

    def __init__(self, source: Source, operations: Sequence[str], *, is_scanned: bool) -> None:
        self.source, self.operations, self.variables = source, operations, Variables()
        self._is_scanned = is_scanned and "CREATE" in operations
        self._is_new_namespace = has_action(source.rule, "generate") and all(
            each.resource == "namespaces" for each in source.kinds
        )
        self._type = type_of_kinds(source.kinds)
        # On a deletion Kyverno reads `request.object` from the object that is deleted.
        self._root = _OLD_OBJECT if list(operations) == ["DELETE"] else _OBJECT
        if "DELETE" in operations and len(operations) > 1:
            is_there = relation(_OBJECT, "!=", literal(None))
            self._root = self.variables.named("subject", choice(is_there, _OBJECT, _OLD_OBJECT))
        self.own_object = object_value(self._root, self._type)
        self.object = self._seen(self._root, "pod")

    def scope(self, *, as_it_is: bool = False) -> Scope:
        """With `as_it_is`, a controller does not stand for its Pod."""
        seen = self.own_object if as_it_is else self.object
        names = {
            "request": lambda: record(
                "request", lambda key, strict: seen if key == "object" else self._field(key, strict)
            ),
            "images": self._images,
            "serviceAccountName": lambda: _service_account(3),
            "serviceAccountNamespace": lambda: _service_account(2),
        }
        return Scope(names, self.variables, self.source.key.namespace)

    @property
    def pod(self) -> Value:
        """The Pod or the pod template, for what knows controllers without autogen."""
        if self.source.controllers:
            return self.object
        if any(each.pattern.kind not in ("Pod", *TEMPLATE_PATHS) for each in self.source.kinds):
            raise DeclinedError("the rule matches a kind that is neither a Pod nor a controller")
        return self._as_pod(self._root, "pod", TRUE)

    @property
    def namespace(self) -> Value:
        """Empty for an object that has none."""
        if not self.operations:
            found = replace(member(member(self.own_object, "metadata"), "namespace"), otherwise="")
            return Value(whole(found), NAME)
        if all(each.namespaced for each in self.source.kinds):
            return Value(_REQUEST.select("namespace"), _FILLED_NAME, name="namespace")
        return Value(_REQUEST.select("namespace", "?").call("orValue", literal("")), NAME)

    def template(self, root: Cel | None = None, name: str = "pod") -> Cel:
        """Where each of the matched kinds keeps what its Pods are made from."""
        root = root or self._root

        def at_path(path: tuple[str, ...]) -> Cel:
            return Cel(".?".join((root.text, *path))).call("orValue", literal({})) if path else root

        found = self.by_kind(at_path, root)
        return root if found == root else self.variables.named(name, found)

    def by_kind(self, at_path: Callable[[tuple[str, ...]], Cel], root: Cel | None = None) -> Cel:
        places: dict[tuple[str, ...], list[str]] = {}
        for kind in (each.pattern.kind for each in self.source.kinds):
            places.setdefault(() if kind == "Pod" else template_path(kind), []).append(kind)
        *others, usual = sorted(places, key=lambda path: len(places[path]))
        found = at_path(usual)
        for path in reversed(others):
            is_kind = among((root or self._root).select("kind"), list(places[path]))
            found = choice(is_kind, at_path(path), found)
        return found

    def _seen(self, root: Cel, name: str, present: Cel = TRUE) -> Value:
        if self.source.controllers:
            return self._as_pod(root, name, present)
        return object_value(root, self._type, present)

    def _as_pod(self, root: Cel, name: str, present: Cel) -> Value:
        own = object_value(root, self._type, present)
        template = Value(self.template(root, name), types.pod_template_type(), present)

        def metadata(key: str, strict: bool) -> Value:
            return member(member(own if key in OWN_METADATA else template, "metadata"), key, strict)

        def field(key: str, strict: bool) -> Value:
            if key == "metadata":
                return replace(record("a Pod's metadata", metadata), present=present)
            return member(template if key == "spec" else own, key, strict)

        return replace(record("a controller's Pod", field), present=present)

    def _images(self) -> Value:
        if self.source.rule["imageExtractors"].value:
            raise DeclinedError("imageExtractors are not converted")
        return images_of(member(self.pod, "spec"))

    def _field(self, key: str, strict: bool) -> Value:
        match key:
            case "operation" if len(self.operations) == 1:
                return constant(self.operations[0])
            case "operation":
                return Value(_REQUEST.select(key), _FILLED_NAME)
            case _ if not self.operations and key != "namespace":
                raise DeclinedError("a cleanup has no request")
            case "namespace" if self._is_new_namespace:
                return member(member(self.own_object, "metadata"), "name")
            case "namespace":
                return self.namespace
            case "userInfo":
                return Value(_REQUEST.select(key), _USER)
            case _ if key == OWN_OBJECT:
                return self.own_object
        if self._is_scanned and (strict or key != "oldObject"):
            raise DeclinedError(
                f"a classic background scan has no request.{key}, and a CEL one has; "
                "set background to false"
            )
        return self._admission_field(key, strict)

    def _admission_field(self, key: str, strict: bool) -> Value:
        if key == "oldObject":
            with_old: list[object] = [e for e in self.operations if e in ("UPDATE", "DELETE")]
            is_always = len(with_old) == len(self.operations)
            present = TRUE if is_always else among(_REQUEST.select("operation"), with_old)
            return self._seen(_OLD_OBJECT, "oldPod", present) if with_old else NULL
        if key in ("kind", "resource", "requestKind", "requestResource"):
            return Value(_REQUEST.select(key), Type(Sort.MAP, items=NAME))
        if key in ("name", "subResource"):
            return member(Value(_REQUEST, Type(Sort.MAP, items=NAME)), key, strict)
        raise DeclinedError(f"CEL's request has no {key}")


def object_value(cel: Cel, found: Type, present: Cel = TRUE) -> Value:
    """Every object has a kind, an API version and a name."""
    plain = Value(cel, found, present)
    metadata = Value(cel.select("metadata"), types.metadata_type(), present)

    def in_metadata(key: str, strict: bool) -> Value:
        if key == "name":
            return Value(metadata.cel.select(key), _FILLED_NAME, present, name=key)
        return member(metadata, key, strict)

    def field(key: str, strict: bool) -> Value:
        if key == "metadata":
            return replace(record(key, in_metadata, metadata.cel.text), present=present)
        if key in ("kind", "apiVersion"):
            return Value(cel.select(key), _FILLED_NAME, present, name=key)
        return member(plain, key, strict)

    return replace(record("the object", field, cel.text), present=present)


def _service_account(position: int) -> Value:
    user = username()
    part = user.call("split", literal(":")).select(literal(position))
    return Value(
        choice(user.call("startsWith", literal(_SERVICE_ACCOUNT)), part, literal("")), NAME
    )


def username() -> Cel:
    return _REQUEST.select("userInfo").select("username", "?").call("orValue", literal(""))


def groups() -> Value:
    listed = _REQUEST.select("userInfo").select("groups", "?").call("orValue", literal([]))
    return Value(listed, list_type(NAME), name="groups")
