"""Compiles classic `generate` rules."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from backscan.engine.classic.actions import has_action
from backscan.engine.classic.autogen import Rule, rules_of
from backscan.engine.classic.cautions import user_path, user_variable
from backscan.engine.classic.conditions import compile_guard, unmet_message
from backscan.engine.classic.exceptions import (
    PolicyException,
    compile_exception,
    excepted,
    exception_finder,
)
from backscan.engine.classic.kinds import parse_kind
from backscan.engine.classic.loops import Loop
from backscan.engine.classic.matching import compile_match
from backscan.engine.classic.scope import Scope, admission_scope_of, rule_scope_of
from backscan.engine.classic.variables import VARIABLE, compile_template
from backscan.engine.generation.downstreams import cloned, kind_selector, placed, type_of
from backscan.engine.mutation.classic.context import SharedContext
from backscan.engine.mutation.classic.forms import stage
from backscan.engine.mutation.classic.rules import cel_preconditions, resolved, webhook_conditions
from backscan.engine.mutation.classic.targets import lacks_terms
from backscan.engine.planning.fingerprints import mentions, text_of
from backscan.errors import EvaluationError, MissingObjectError, PolicyError
from backscan.fields import Field
from backscan.objects import Json, dig, labels_of, qualified_name
from backscan.policies.admission import current_request
from backscan.policies.compiled import Caution, Companions, KindSelector, Subject
from backscan.policies.generation_rule import Downstream, Generated, GenerationRule, verbs_of
from backscan.policies.mutation_rule import NO_TRIGGERS, Memo
from backscan.policies.roles import key_of
from backscan.results import Outcome, Verdict
from backscan.values.selectors import compile_selector

_FORMS = ("data", "clone", "cloneList", "foreach")
_IDENTITY = ("apiVersion", "kind", "namespace", "name")


def compile_classic(document: Json, companions: Companions) -> tuple[GenerationRule, ...]:
    rules = [rule for rule in rules_of(document) if has_action(rule.field, "generate")]
    exceptions = [compile_exception(each) for each in companions.exceptions]
    return tuple(_compile_rule(rule, document, exceptions) for rule in rules)


def _compile_rule(rule: Rule, policy: Json, exceptions: list[PolicyException]) -> GenerationRule:
    spec, generate = Field(policy)["spec"], rule.field["generate"]
    parts = _Parts(rule, policy, exceptions)
    match = compile_match(rule.field, key_of(policy).namespace)
    test_for, admitted = cache(match.for_type), webhook_conditions(spec)
    why_idle = "" if match.kinds() else f"it {NO_TRIGGERS}"
    if not current_request() and (user := user_variable(rule.field) or user_path(rule.field)):
        why_idle = f"it needs the requesting user: it reads {user}"
    synchronize = generate["synchronize"].flag()
    on_existing = spec["generateExisting"].flag(spec["generateExistingOnPolicyUpdate"].flag())
    return GenerationRule(
        name=rule.name,
        triggers=match.kinds(),
        targets=tuple(kind for _, target in parts.targets for kind in target.kinds),
        verbs=verbs_of(synchronize=synchronize),
        scheduled=generate["generateExisting"].flag(on_existing) and not why_idle,
        why_idle=why_idle,
        cautions=(Caution(rule.field.path, why_idle),) if why_idle else (),
        selects=lambda each: bool((test := test_for(each.type)) and test(each) and admitted(each)),
        exclusive=spec["applyRules"].choice("All", "One") == "One",
        synchronize=synchronize,
        shares_fields=spec["useServerSideApply"].flag(),
        fires_on_deletion=_may_fire_on_deletion(rule.field),
        gate=parts.gate,
        generate=parts.generate,
    )


def _may_fire_on_deletion(rule: Field) -> bool:
    guards = [rule[name].value for name in ("match", "preconditions", "celPreconditions")]
    return mentions(text_of(guards), "DELETE")


class _Parts:
    """All of a rule that is the same for every trigger."""

    def __init__(self, rule: Rule, policy: Json, exceptions: list[PolicyException]) -> None:
        key, field, generate = key_of(policy), rule.field, rule.field["generate"]
        self._name = rule.name
        self._context = SharedContext(field["context"], key.namespace)
        self._preconditions = compile_guard(field["preconditions"])
        self._cel_preconditions = cel_preconditions(field["celPreconditions"])
        self._finder_for = cache(
            partial(exception_finder, exceptions, key.qualified_name, rule.name, writes=True)
        )
        properties = field["reportProperties"]
        self._properties = {name: properties[name].text() for name in properties.mapping()}
        _form_of(generate)
        self.targets: list[tuple[Loop | None, _Target]] = [
            (Loop(each, 0, key.namespace), _Target(each, key.namespace))
            for each in generate["foreach"].elements()
        ] or [(None, _Target(generate, key.namespace))]

    def gate(self, trigger: Subject, memo: Memo) -> Verdict | None:
        scope = self._scope(trigger, memo)
        find = self._finder_for(trigger.type)
        if found := find(trigger, scope) if find else []:
            return excepted(self._name, found)
        with stage("failed to evaluate preconditions"):
            decision = self._preconditions(scope)
        if not decision.holds:
            return Verdict(self._name, Outcome.SKIP, unmet_message(decision))
        if not self._cel_preconditions(trigger):
            return Verdict(self._name, Outcome.SKIP, "cel preconditions not met")
        return None

    def generate(self, trigger: Subject, memo: Memo) -> Generated:
        """One element's error does not stop the others."""
        scope = self._scope(trigger, memo)
        downstreams: list[Downstream] = []
        errors: list[EvaluationError] = []
        missed: list[tuple[str, str]] = []
        for loop, target in self.targets:
            try:
                elements = loop.elements_if_any(scope) if loop else [True]
            except EvaluationError as error:
                errors.append(error)
                missed.append(target.place(scope))
                continue
            for index, element in enumerate(elements):
                inner = loop.enter(scope, index, element) if loop else scope
                try:
                    if element is not None and (not loop or loop.preconditions(inner).holds):
                        downstreams += target.downstreams(inner)
                except EvaluationError as error:
                    errors.append(error)
                    missed.append(target.place(inner))
        return Generated(
            downstreams,
            list(dict.fromkeys(map(str, errors))),
            all(isinstance(each, MissingObjectError) for each in errors),
            tuple((name, resolved(text, scope)) for name, text in self._properties.items()),
            missed,
        )

    def _scope(self, trigger: Subject, memo: Memo) -> Scope:
        is_suite = current_request() is not None
        scope = rule_scope_of(trigger, self._name) if is_suite else admission_scope_of(trigger)
        if trigger.ref.identity[:2] == ("", "Namespace"):
            # As in the admission request that creates one.
            scope = scope.bind({"request": scope["request"] | {"namespace": trigger.ref.name}})
        return self._context.extend(scope, memo)


def _form_of(field: Field) -> str:
    """With none of the forms, the object is made bare."""
    given = [form for form in _FORMS if field[form].value]
    if given[1:]:
        raise field[given[1]].error(f"cannot go with {given[0]}", "give each a rule of its own")
    return given[0] if given else "data"


class _Target:
    """A rule's `generate`, or one entry of its `foreach`."""

    def __init__(self, field: Field, policy_namespace: str) -> None:
        self._form, self._policy_namespace = _form_of(field), policy_namespace
        written: Json = {name: field[name].text() for name in _IDENTITY}
        self._given = [name for name in _IDENTITY if written[name]]
        self._identity = compile_template(Field(written, field.path)).render
        self._content = compile_template(field[self._form]).render
        if self._form == "cloneList":
            if compile_template(field["cloneList"]["selector"]).constant:
                compile_selector(field["cloneList"]["selector"])
            kinds = list(map(_split_kind, field["cloneList"]["kinds"].required().texts()))
        else:
            body = field["data"].value
            kind = dig(body, "kind") or written["kind"] or field["kind"].required().text()
            kinds = [(written["apiVersion"] or dig(body, "apiVersion") or "", kind)]
        if self._form == "clone":
            field["clone"]["name"].required().text()
        self.kinds: list[KindSelector] = [
            kind_selector(str(api_version), str(kind))
            for api_version, kind in kinds
            if not VARIABLE.search(f"{api_version}/{kind}")
        ]

    def downstreams(self, scope: Scope) -> Iterator[Downstream]:
        with stage("variable substitution failed"):
            identity, content = self._identity(scope), self._content(scope) or {}
        for name in self._given:
            if not (identity[name] and isinstance(identity[name], str)):
                raise EvaluationError(f"the {name} to generate came out empty, or not as a string")
        if not isinstance(content, dict):
            raise EvaluationError(f"{self._form} must be a mapping")
        forms = {"data": self._from_data, "clone": self._clone, "cloneList": self._clone_list}
        return forms[self._form](scope, identity, content)

    def place(self, scope: Scope) -> tuple[str, str]:
        """The namespace and name, as far as they can be worked out."""
        try:
            identity = self._identity(scope)
        except EvaluationError:
            return "", ""
        return str(identity["namespace"] or ""), str(identity["name"] or "")

    def _from_data(self, scope: Scope, identity: Json, body: Json) -> Iterator[Downstream]:
        namespace, name = (identity[e] or dig(body, "metadata", e) for e in ("namespace", "name"))
        served = type_of(
            scope.lookups.catalog(),
            identity["apiVersion"] or body.get("apiVersion"),
            body.get("kind") or identity["kind"],
            has_namespace=bool(namespace or self._policy_namespace),
        )
        yield placed(served, body, namespace, name, self._policy_namespace)

    def _clone(self, scope: Scope, identity: Json, clone: Json) -> Iterator[Downstream]:
        home, lookups = self._policy_namespace, scope.lookups
        namespace, name = _text(clone.get("namespace") or home), _text(clone["name"])
        served = type_of(
            lookups.catalog(),
            identity["apiVersion"],
            identity["kind"],
            has_namespace=bool(namespace),
        )
        if served.namespaced and not namespace:
            raise EvaluationError(f"clone needs the namespace of the {served.kind} to copy")
        source = lookups.get(served, namespace, name, policy_namespace=home)
        if source is None:
            path = qualified_name(namespace, name)
            raise MissingObjectError(f"the source {served.kind} {path} was not found")
        yield cloned(served, source, identity["namespace"], identity["name"] or name, home)

    def _clone_list(self, scope: Scope, identity: Json, wanted: Json) -> Iterator[Downstream]:
        home, lookups = self._policy_namespace, scope.lookups
        namespace, selector = _text(wanted.get("namespace") or home), wanted.get("selector", {})
        if selector != {} and lacks_terms(selector):
            raise EvaluationError("the selector came out empty; leave it out to clone every object")
        try:
            selects = compile_selector(Field(selector, "cloneList.selector"))
        except PolicyError as error:
            raise EvaluationError(str(error)) from None
        for text in wanted["kinds"]:
            api_version, kind = _split_kind(_text(text))
            served = type_of(lookups.catalog(), api_version, kind, has_namespace=bool(namespace))
            if served.namespaced and not namespace:
                raise EvaluationError(f"cloneList needs the namespace of the {served} to copy")
            for source in lookups.objects(served, namespace, policy_namespace=home):
                if selects(labels_of(source)):
                    name = source["metadata"]["name"]
                    yield cloned(served, source, identity["namespace"], name, home)


def _split_kind(text: str) -> tuple[str, str]:
    """An apiVersion, which may be empty, and a kind."""
    group, version, kind, _ = parse_kind(text)
    return "/".join(part for part in (group, version) if part != "*"), kind


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise EvaluationError("a source's kind, namespace and name must be strings")
    return value
