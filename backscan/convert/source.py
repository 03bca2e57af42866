"""A classic rule, with what its policy and autogen add to it."""

from dataclasses import dataclass, field
from functools import cached_property

from backscan.convert.declined import DeclinedError, at
from backscan.convert.kinds import Kind, KnownKinds
from backscan.engine.classic.kinds import KindPattern, parse_kind
from backscan.engine.classic.matching import blocks_of
from backscan.engine.pod_templates import TEMPLATE_PATHS
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.roles import DocumentKey, key_of

OPERATIONS = ("CREATE", "UPDATE", "DELETE", "CONNECT")
_CONTROLLER_GROUPS = {"ReplicationController": "", "Job": "batch", "CronJob": "batch"}


@dataclass
class Source:
    policy: Json
    rule: Field
    known: KnownKinds
    # The name of each autogen copy, with the controllers that it is for.
    copies: dict[str, list[str]] = field(default_factory=dict)
    # What the user should know about the result.
    notes: list[str] = field(default_factory=list)

    @property
    def key(self) -> DocumentKey:
        return key_of(self.policy)

    @property
    def name(self) -> str:
        return self.rule["name"].text()

    @property
    def spec(self) -> Field:
        return Field(self.policy)["spec"]

    @property
    def controllers(self) -> list[str]:
        return [kind for kinds in self.copies.values() for kind in kinds]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @cached_property
    def written_kinds(self) -> list[Kind]:
        blocks = [
            each for each in blocks_of(self.rule["match"]) if each["resources"]["kinds"].value
        ]
        if not blocks:
            raise DeclinedError("it names no kinds", self.rule["match"])
        # An object must fit every block of `all`, so the first says enough.
        blocks = blocks if self.rule["match"]["any"].elements() else blocks[:1]
        kinds = [self.resolved(each) for b in blocks for each in b["resources"]["kinds"].elements()]
        return list({each.pattern: each for each in kinds}.values())

    def resolved(self, written: Field) -> Kind:
        with at(written):
            kind = self.known.resolve(written.text())
        if kind.is_guessed:
            self.note(f"{kind.plural} is a guess at the plural of {kind.pattern.kind}; check it")
        return kind

    @cached_property
    def kinds(self) -> list[Kind]:
        """CEL's own autogen leaves out ReplicationControllers, so controllers are listed."""
        written = self.written_kinds
        if self.controllers and any(each.resource != "pods" for each in written):
            problem = "autogen and another kind meet in one rule; give each kind a rule of its own"
            raise DeclinedError(problem, self.rule["match"])
        return [*written, *(kind for name in self.controllers for kind in self._controller(name))]

    def _controller(self, name: str) -> list[Kind]:
        kind = self.resolved(Field(name, "metadata.annotations"))
        if name not in TEMPLATE_PATHS:
            return [kind]
        group = _CONTROLLER_GROUPS.get(name, "apps")
        return [kind._replace(pattern=KindPattern(group, "*" if group else "v1", name))]

    def patterns_in(self, block: Field) -> list[KindPattern]:
        """A block's kinds, in which a Pod stands for its controllers too."""
        patterns = [parse_kind(each) for each in block["resources"]["kinds"].texts()]
        has_pod = any(each.kind == "Pod" for each in patterns)
        return [*patterns, *map(parse_kind, self.controllers if has_pod else ())]

    def operations(self, default: tuple[str, ...]) -> list[str]:
        listed = [each["resources"]["operations"].texts() for each in blocks_of(self.rule["match"])]
        if self.rule["match"]["any"].elements():
            named = {operation for each in listed for operation in each or default}
        else:
            named = set.intersection(
                *map(set, [each for each in listed if each] or [list(default)])
            )
        return [each for each in OPERATIONS if each in named]
