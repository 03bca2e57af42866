"""Kyverno's GeneratingPolicy and NamespacedGeneratingPolicy."""

import re
from collections.abc import Iterator
from typing import Any

from backscan.engine.cel.conditions import Conditions
from backscan.engine.cel.constraints import Constraints
from backscan.engine.cel.environment import CelVariables, Environment, Expression
from backscan.engine.cel.exceptions import Exceptions
from backscan.engine.cel.left_out import user_variable
from backscan.engine.generation.downstreams import cloned, kind_selector, placed, type_of
from backscan.engine.generation.templates import Template
from backscan.engine.mutation.cel.mutating_policy import ALLOWANCES, audited
from backscan.engine.planning.fingerprints import mentions, text_of
from backscan.errors import EvaluationError, MissingObjectError
from backscan.fields import Field
from backscan.languages.cel.dialects import Dialect
from backscan.languages.cel.library.generator import Generator
from backscan.objects import Json, dig
from backscan.policies.admission import current_request
from backscan.policies.compiled import Caution, Companions, KindSelector, Subject
from backscan.policies.generation_rule import Downstream, Generated, GenerationRule, verbs_of
from backscan.policies.mutation_rule import NO_TRIGGERS, Memo
from backscan.results import Outcome, Verdict

_ENTRY = r"""["'](apiVersion|kind)["']\s*:\s*(?:dyn\(\s*)?["']([\w./-]+)["']\s*\)?\s*,\s*"""
# Unlike a reference to an object, an object's own two fields are followed by its metadata.
_WRITTEN_OBJECT = re.compile(_ENTRY * 2 + r"""["']metadata["']""")
_LOOK_UP = re.compile(
    r"""resource\s*\.\s*(?i:get|list)\(\s*["']([\w./-]+)["']\s*,\s*["']([\w.-]+)["']"""
)


def compile_generating_policy(document: Json, companions: Companions) -> tuple[GenerationRule]:
    spec, namespace = Field(document)["spec"], Field(document)["metadata"]["namespace"].text()
    constraints = Constraints(spec["matchConstraints"], policy_namespace=namespace)
    parts = _Parts(spec, namespace, companions)
    kinds = constraints.kinds() if spec["matchConstraints"]["resourceRules"].elements() else ()
    why_idle = "" if kinds else f"it {NO_TRIGGERS}"
    user = user_variable(spec) or ("userInfo" in parts.text and "request.userInfo")
    if user and not current_request():
        why_idle = f"it needs the requesting user: it reads {user}"
    synchronize = spec["evaluation"]["synchronize"]["enabled"].flag()
    rule = GenerationRule(
        name="",
        triggers=kinds,
        targets=parts.targets(),
        verbs=verbs_of(synchronize=synchronize),
        scheduled=spec["evaluation"]["generateExisting"]["enabled"].flag() and not why_idle,
        why_idle=why_idle,
        cautions=(*parts.environment.cautions, *([Caution("spec", why_idle)] if why_idle else [])),
        selects=constraints.selects,
        synchronize=synchronize,
        shares_fields=spec["useServerSideApply"].flag(),
        fires_on_deletion=mentions(text_of([spec["matchConstraints"].value, parts.text]), "DELETE"),
        gate=parts.gate,
        generate=parts.generate,
    )
    return (rule,)


class _Parts:
    def __init__(self, spec: Field, policy_namespace: str, companions: Companions) -> None:
        self._policy_namespace = policy_namespace
        self.environment = environment = Environment(
            Dialect.KYVERNO,
            spec["variables"],
            policy_namespace=policy_namespace,
            more_names=("generator",),
        )
        self._exceptions = Exceptions(companions.exceptions, policy_namespace=policy_namespace)
        self._conditions = Conditions(spec["matchConditions"], environment)
        self._entries = [self._entry(each) for each in spec["generate"].required().elements()]
        self._annotations = {
            each["key"].required().text(): environment.compile(each["valueExpression"])
            for each in spec["auditAnnotations"].elements()
        }
        self.text = text_of([spec[e].value for e in ("matchConditions", "variables", "generate")])
        self._reads_allowances = any(mentions(self.text, name) for name in ALLOWANCES)

    def targets(self) -> tuple[KindSelector, ...]:
        """The kinds that the policy spells out. If there are none, it clones what it looks up."""
        written = [{a: b, c: d} for a, b, c, d in _WRITTEN_OBJECT.findall(self.text)]
        written += [
            e for each in self._entries if isinstance(each, Template) for e in each.documents
        ]
        pairs = ((str(each.get("apiVersion", "")), str(each.get("kind", "(("))) for each in written)
        kinds = [kind_selector(*pair) for pair in dict.fromkeys(pairs) if "((" not in "".join(pair)]
        looked_up = dict.fromkeys(_LOOK_UP.findall(self.text))
        return tuple(kinds or (_plural_selector(*each) for each in looked_up))

    def gate(self, trigger: Subject, _memo: Memo) -> Verdict | None:
        exempted, scope = self._scope(trigger)
        if exempted or self._conditions.hold(scope):
            return exempted
        return Verdict("", Outcome.SKIP, "matchConditions not met")

    def generate(self, trigger: Subject, _memo: Memo) -> Generated:
        """All or nothing: what was collected before an error is not made."""
        scope = self._scope(trigger)[1]
        generator = scope["generator"] = Generator(self._policy_namespace)
        try:
            for entry in self._entries:
                if isinstance(entry, Template):
                    generator.collected.extend(("", each) for each in entry.render(scope))
                else:
                    entry.holds(scope)
            downstreams = [
                self._downstream(trigger, namespace, each)
                for namespace, given in generator.collected
                for each in _unlisted(given)
            ]
        except EvaluationError as error:
            problem = f"failed to evaluate policy: {error}"
            is_missing = isinstance(error, MissingObjectError)
            return Generated((), [problem], is_missing, missed=[("", "")])
        return Generated(downstreams, properties=tuple(audited(self._annotations, scope)))

    def _entry(self, field: Field) -> Expression | Template:
        if field["template"].present == bool(field["expression"].value):
            raise field.error("must have either expression or template", "give exactly one of them")
        if field["template"].present:
            return Template(field["template"], self.environment)
        return self.environment.compile(field["expression"])

    def _scope(self, trigger: Subject) -> tuple[Verdict | None, CelVariables]:
        exempted, allowances = self._exceptions.waiver_of_write(
            trigger, reads_allowances=self._reads_allowances
        )
        scope = self.environment.scope(trigger)
        if allowances:
            scope["exceptions"] = allowances
        return exempted, scope

    def _downstream(self, trigger: Subject, namespace: str, body: Json) -> Downstream:
        lookups, home = trigger.lookups, self._policy_namespace
        own_namespace, name = (dig(body, "metadata", each) for each in ("namespace", "name"))
        served = type_of(
            lookups.catalog(),
            body.get("apiVersion"),
            body.get("kind"),
            has_namespace=bool(namespace or own_namespace or home),
        )
        place = (namespace or own_namespace) if served.namespaced else ""
        made = placed(served, body, place, name, home)
        # Objects in files often have no uid to tell that they were read.
        is_clone = dig(body, "metadata", "uid") or (
            not lookups.catalog().is_live
            and dig(lookups.cluster.get(served, str(own_namespace or ""), name), "metadata")
            == body["metadata"]
            and own_namespace != place
        )
        return cloned(served, body, place, name, home) if is_clone else made


def _unlisted(given: Any) -> Iterator[Json]:
    if not isinstance(given, dict):
        raise EvaluationError("only Kubernetes objects can be generated")
    if str(given.get("kind")).endswith("List") and isinstance(given.get("items"), list):
        for each in given["items"]:
            yield from _unlisted(each)
    else:
        yield given


def _plural_selector(api_version: str, plural: str) -> KindSelector:
    return KindSelector(
        f"{api_version}/{plural}",
        lambda each: (each.api_version, each.plural) == (api_version, plural),
    )
