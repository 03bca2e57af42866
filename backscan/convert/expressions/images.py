"""The `images` variable. CEL's `image()` names Docker Hub differently, so it is not used."""

from dataclasses import replace

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.field_types import NAME, Sort, Type
from backscan.convert.expressions.scope import record
from backscan.convert.expressions.syntax import (
    TRUE,
    Cel,
    choice,
    function,
    joined,
    literal,
    loop_variable,
    negated,
    relation,
)
from backscan.convert.expressions.values import (
    Value,
    member,
    or_empty,
    truth,
    whole,
)
from backscan.engine.pod_templates import CONTAINER_LISTS
from backscan.values.images import parse_image

_HAS_REGISTRY = "^(localhost|[^/]*[.:A-Z][^/]*)/"
_FIRST, _SLASH = literal(0), literal("/")


def images_of(spec: Value) -> Value:
    def group(name: str, _strict: bool) -> Value:
        if name not in CONTAINER_LISTS:
            raise DeclinedError(f"images has no {name} without imageExtractors")
        return _group(member(spec, name))

    return record("images", group)


def _group(containers: Value) -> Value:
    def named(key: str | Value, strict: bool) -> Value:
        if not strict:
            raise DeclinedError("an image is looked up by name outside a plain path")
        wanted = literal(key) if isinstance(key, str) else whole(key)
        with loop_variable("named") as each:
            test = relation(each.select("name"), "==", wanted)
        return _image(or_empty(containers).call("filter", each, test).select(_FIRST).erring())

    return Value(
        Cel(""),
        Type(Sort.MAP),
        TRUE if containers.present == TRUE else truth(containers),
        members=named,
        parts=(containers,),
        view=lambda container: _image(container.cel),
        name="images",
    )


def _default_registry() -> str:
    bare = parse_image("image")
    return bare.registry if bare else ""


def _image(container: Cel) -> Value:
    image = container.select("image")
    has_registry, has_digest = (
        image.call("matches", literal(_HAS_REGISTRY)),
        image.call("contains", literal("@")),
    )
    named = image.call("split", literal("@")).select(_FIRST)
    tagged = named.call("find", literal(":[^/:]+$"))
    has_tag = relation(tagged, "!=", literal(""))
    registry = choice(
        has_registry, image.call("split", _SLASH).select(_FIRST), literal(_default_registry())
    )
    rest = choice(has_registry, named.call("split", _SLASH, literal(2)).select(literal(1)), named)
    path = rest.call("split", literal(":")).select(_FIRST)
    tag = choice(has_tag, tagged.call("substring", literal(1)), literal("latest"))
    digest = image.call("split", literal("@")).select(literal(1))
    suffix = choice(has_digest, joined([literal("@"), digest]), joined([literal(":"), tag]))
    parts = {
        "registry": Value(registry, NAME),
        "path": Value(path, NAME),
        "name": Value(path.call("find", literal("[^/]+$")), NAME),
        "tag": Value(tag, NAME, choice(has_tag, literal(True), negated(has_digest))),
        "digest": Value(digest, NAME, has_digest),
        "reference": Value(joined([registry, _SLASH, path, suffix]), NAME),
    }

    def part(name: str, strict: bool) -> Value:
        if name not in parts:
            raise DeclinedError(f"an image's {name} is not converted")
        found = parts[name]
        if strict and name in ("tag", "digest"):
            missing = function("dyn", literal({})).select(name).erring()
            return Value(choice(found.present, found.cel, missing), NAME)
        return replace(found, name=name)

    return record("an image", part, container.text)
