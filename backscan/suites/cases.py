"""Holds what the policies did against what a suite expects."""

from collections.abc import Iterator

from backscan.fields import Field
from backscan.objects import Identity, Json, Ref, dig, ref_of
from backscan.policies.roles import CLASSIC_GROUP, DocumentKey
from backscan.results import Outcome
from backscan.suites.differences import difference, without_bookkeeping
from backscan.suites.evaluation import Evaluation
from backscan.suites.expectations import Expectation, Selection
from backscan.suites.policies import SuitePolicies, rule_names
from backscan.suites.responses import Case, Response
from backscan.suites.suite import Suite

NOTHING = "nothing"
# Where several triggers, bindings or converted policies answer for one rule, the gravest counts.
_GRAVITY = (Outcome.SKIP, Outcome.PASS, Outcome.WARN, Outcome.FAIL, Outcome.ERROR)


class Cases:
    def __init__(self, suite: Suite, policies: SuitePolicies) -> None:
        self._suite, self._policies = suite, policies
        self._evaluation = Evaluation(suite, policies)
        self.notes = self._evaluation.notes
        self._submitted = [*suite.resources, *suite.payloads]
        self._under_test = dict.fromkeys([*self._submitted, *suite.targets])
        self._generated: dict[str, set[Identity]] = {}
        self._by_name: dict[str, list[Ref]] = {}
        for ref in dict.fromkeys([*self._submitted, *suite.cluster.held]):
            self._by_name.setdefault(ref.name, []).append(ref)

    def all(self) -> Iterator[Case]:
        suite = self._suite
        for name in suite.unsupported:
            yield Case("", "", "", name, NOTHING, False, f"{name} is not supported")
        for expectation in suite.expectations:
            keys = self._policies.meant_by(expectation)
            obstacle = self._obstacle(expectation, keys)
            for selection in expectation.selections:
                if obstacle:
                    yield _unmet(expectation, str(selection), obstacle)
                else:
                    yield from self._selected(expectation, keys, selection)
        objects = suite.cluster.held | suite.resources | suite.payloads
        for check in suite.checks:
            yield from check.cases(
                (each, objects.get(each.resource, {}), self._policies.document(each.policy))
                for ref in self._submitted
                for each in self._evaluation.responses(ref)
            )

    def _obstacle(self, expectation: Expectation, keys: list[DocumentKey]) -> str:
        """Why the rule cannot be run, if it cannot."""
        if not keys:
            return "the suite has no such policy, nor one that was converted from that rule"
        compiled, rule = self._policies.first, expectation.rule
        for key in keys:
            if key in compiled.broken:
                return str(compiled.broken[key])
            mode = dig(self._policies.document(key), "spec", "evaluation", "mode")
            if mode in ("Envoy", "HTTP") or (mode == "JSON" and "Mutating" in key.kind):
                return f"a {key.kind} in {mode} mode is not supported"
            names = {""}
            if key.group == CLASSIC_GROUP:
                rules = Field(self._policies.document(key))["spec"]["rules"].elements()
                written = (each["name"].text() for each in rules)
                meant = [each for each in written if not rule or rule in rule_names(each)]
                if not meant:
                    return "the policy has no such rule"
                names.update(meant)
            for left_out in compiled.policies[key].validation.left_out:
                if left_out.is_unsupported and left_out.rule in names:
                    return left_out.reason
        return ""

    def _selected(
        self, expectation: Expectation, keys: list[DocumentKey], selection: Selection
    ) -> Iterator[Case]:
        candidates = self._by_name.get(selection.name, []) if selection.name else self._under_test
        named = [ref for ref in candidates if selection.names(ref)]
        answers = {ref: self._answers(expectation, keys, ref) for ref in named}
        # An object that is only there to be looked up is under test if a rule has patched it.
        named = [ref for ref in named if answers[ref] or ref in self._under_test]
        refs = [ref for ref in named if selection.kind in ("", ref.kind)]
        if not refs and selection.name:
            # The Kyverno CLI goes by name alone, so suites with the wrong kind are common.
            refs = named
            for ref in refs:
                self.notes[f"there is no {selection}, so {ref} is taken for it"] = None
        # Of several that fit, those that the rule does not select are not meant.
        refs = [ref for ref in refs if answers[ref]] or refs
        if not refs:
            yield _unmet(expectation, str(selection), "the suite has no such resource")
        if expectation.patched is not None:
            refs = [each for ref in refs for each in self._patched_for(expectation, keys, ref)]
        for ref in dict.fromkeys(refs):
            yield self._case(expectation, ref, self._answers(expectation, keys, ref))

    def _patched_for(
        self, expectation: Expectation, keys: list[DocumentKey], ref: Ref
    ) -> list[Ref]:
        """A trigger that is not among the patched resources stands for its targets."""
        listed = (ref_of(self._suite.kinds.placed(e.body)) for e in expectation.patched or ())
        if ref not in self._suite.resources or ref in listed:
            return [ref]
        responses = self._responses(expectation, keys, ref)
        return [each.resource for each in responses if each.patched] or [ref]

    def _answers(
        self, expectation: Expectation, keys: list[DocumentKey], ref: Ref
    ) -> list[Response]:
        suite = self._suite
        is_submitted = ref in suite.resources or ref in suite.payloads
        triggers = [ref] if is_submitted and ref not in suite.targets else self._submitted
        return [
            each
            for trigger in triggers
            for each in self._responses(expectation, keys, trigger)
            if each.resource == ref
        ]

    def _responses(
        self, expectation: Expectation, keys: list[DocumentKey], trigger: Ref
    ) -> list[Response]:
        names = ("", *rule_names(expectation.rule))
        return [
            each
            for each in self._evaluation.responses(trigger, expectation.operation)
            if each.policy in keys and (not expectation.rule or each.verdict.rule in names)
        ]

    def _case(self, expectation: Expectation, ref: Ref, answers: list[Response]) -> Case:
        expected = expectation.outcome
        if not answers:
            reason = "the rule does not select this object, or finds nothing in it to judge"
            case = _unmet(expectation, str(ref), reason)
            # Suites write `skip` for an object that a rule must leave alone.
            return case._replace(holds=expected is Outcome.SKIP)
        answer = max(answers, key=lambda each: _GRAVITY.index(each.verdict.outcome))
        outcome, message = answer.verdict.outcome, answer.verdict.message
        case = _unmet(expectation, str(ref), answer.lacking or message)._replace(got=outcome.value)
        # CEL cannot say that an anchor or an empty loop left nothing to check.
        is_alike = (
            (expected, outcome) == (Outcome.SKIP, Outcome.PASS)
            and answer.rule_type == "Validation"
            and self._policies.source(answer.policy) is not None
        )
        if is_alike:
            self.notes[f"{answer.policy.qualified_name} passes {ref}, which counts as a skip"] = (
                None
            )
        if answer.lacking or not (outcome is expected or is_alike):
            return case
        reason, diff = self._object_mismatch(expectation, ref, answers)
        return case._replace(holds=not reason, reason=reason or message, diff=diff)

    def _object_mismatch(
        self, expectation: Expectation, ref: Ref, answers: list[Response]
    ) -> tuple[str, str]:
        suite, sensitive = self._suite, any(each.sensitive for each in answers)
        if expectation.patched is not None:
            patched = (each.patched for each in reversed(answers) if each.patched)
            got = next(patched, None) or suite.resources.get(ref) or suite.cluster.held.get(ref, {})
            wanted = _counterpart(ref, [suite.kinds.placed(e.body) for e in expectation.patched])
            if wanted is None:
                return f"patchedResources has no {ref}", ""
            if diff := difference(wanted, got, sensitive=sensitive):
                return "the patched object is not the expected one", diff
        if expectation.generated is not None:
            made = [each for answer in answers for each in answer.generated]
            return self._generation_mismatch(expectation, made, sensitive=sensitive)
        return "", ""

    def _generation_mismatch(
        self, expectation: Expectation, made: list[Json], *, sensitive: bool
    ) -> tuple[str, str]:
        """One file may serve several triggers and rules, but all that it has must be made."""
        kinds = self._suite.kinds
        wanted = [kinds.placed(each.body) for each in expectation.generated or ()]
        if not made and expectation.outcome is not Outcome.PASS:
            return "", ""
        for got in map(kinds.placed, made):
            if (counterpart := _counterpart(ref_of(got), wanted)) is None:
                return f"a {got['kind']} is generated that generatedResource does not have", ""
            sides = map(without_bookkeeping, (counterpart, got))
            if diff := difference(*sides, sensitive=sensitive):
                return "the generated object is not the expected one", diff
        if wanted and not made:
            return "nothing is generated", ""
        for ref in map(ref_of, wanted):
            if ref.identity not in self._all_generated(expectation.operation):
                return f"{ref} is not generated", ""
        return "", ""

    def _all_generated(self, operation: str) -> set[Identity]:
        if operation not in self._generated:
            self._generated[operation] = {
                ref_of(self._suite.kinds.placed(each)).identity
                for trigger in self._submitted
                for response in self._evaluation.responses(trigger, operation)
                for each in response.generated
            }
        return self._generated[operation]


def _counterpart(ref: Ref, objects: list[Json]) -> Json | None:
    namesakes = (each for each in objects if ref_of(each).identity == ref.identity)
    return next(namesakes, objects[0] if len(objects) == 1 else None)


def _unmet(expectation: Expectation, resource: str, reason: str) -> Case:
    expected = expectation.outcome.value
    return Case(expectation.policy, expectation.rule, resource, expected, NOTHING, False, reason)
