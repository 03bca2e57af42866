"""Takes one object through a suite's policies, in the order of a cluster: mutation, validation,
then what works in the background."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from backscan.cluster.catalog import NAMESPACES, ResourceType
from backscan.engine.scanning.gaps import PolicyGaps
from backscan.engine.scanning.scanner import Scanner
from backscan.engine.scanning.sharing import Sharing
from backscan.errors import UNEXPECTED_FAILURE
from backscan.objects import Json, Ref, dig
from backscan.policies.admission import admitting
from backscan.policies.compiled import Subject
from backscan.policies.policy import Policy
from backscan.policies.roles import CLASSIC_GROUP, DocumentKey
from backscan.results import FINDING_OUTCOMES, Outcome, Verdict
from backscan.secrets import WITHHELD
from backscan.suites.background import background_responses, works_in_background
from backscan.suites.cluster import SuiteCluster
from backscan.suites.conversions import for_conversion
from backscan.suites.existing_violations import EXCUSED, allows_existing_violations
from backscan.suites.mocks import MockedLookups
from backscan.suites.policies import SuitePolicies
from backscan.suites.requests import Submission, submission_of
from backscan.suites.responses import Response
from backscan.suites.suite import Suite

_LACKING = f"the rule needs what is not supported, or not in the suite; {WITHHELD}"
_SIGNS_OF_UNSUPPORTED = ("not supported", UNEXPECTED_FAILURE)


class _Call(NamedTuple):
    key: DocumentKey
    policy: Policy
    submission: Submission
    ref: Ref


class Evaluation:
    def __init__(self, suite: Suite, policies: SuitePolicies) -> None:
        self.notes: dict[str, None] = {}
        self._suite, self._policies = suite, policies
        self._responses: dict[tuple[Ref, str], list[Response]] = {}

    def responses(self, ref: Ref, operation: str = "") -> list[Response]:
        """To the request about one of the suite's resources. Some may be about its targets."""
        if (ref, operation) not in self._responses:
            self._responses[ref, operation] = self._evaluate(ref, operation)
        return self._responses[ref, operation]

    def _evaluate(self, ref: Ref, operation: str) -> list[Response]:
        suite, responses = self._suite, []
        resource = suite.payloads[ref] if ref in suite.payloads else suite.resources[ref]
        # A patch may have copied a Secret's value into the object.
        is_tainted = False
        steps = (self._mutate, self._validate, self._follow_up)
        for step in (self._validate,) if ref in suite.payloads else steps:
            policies = self._policies
            for key in policies.keys if step == self._validate else policies.writing_keys:
                if not (call := self._call(key, ref, resource, operation)):
                    continue
                with admitting(call.submission.request):
                    given = list(step(call))
                # The scanner and the planner mask only the Secrets that they read themselves.
                is_exposed = (
                    is_tainted or step == self._follow_up or call.submission.request.old_object
                )
                for each in given:
                    sensitive = each.sensitive or is_tainted or ref.kind == "Secret"
                    each = _withheld(each) if sensitive and is_exposed else each
                    responses.append(each._replace(sensitive=sensitive))
                if given and step == self._mutate and given[-1].patched:
                    resource, is_tainted = given[-1].patched, is_tainted or given[-1].sensitive
                for name in sorted(call.submission.request.undefined):
                    note = f"{key.qualified_name} looks up {name}, which the suite leaves undefined"
                    self.notes[note] = None
        return responses

    def _call(self, key: DocumentKey, ref: Ref, resource: Json, operation: str) -> _Call | None:
        source = self._policies.source(key)
        name = source.policy.rpartition("/")[2] if source else key.name
        submission = submission_of(self._suite, name, ref, resource, operation)
        if source:
            document = self._policies.document(key)
            submission = submission._replace(
                request=for_conversion(submission.request, source, document)
            )
        policy = self._policies.compiled(key, submission.request)
        return _Call(key, policy, submission, ref) if policy else None

    def _mutate(self, call: _Call) -> Iterable[Response]:
        if not (rules := tuple(rule for rule in call.policy.mutation_rules if rule.in_place)):
            return ()
        from backscan.engine.planner import Planner

        lookups, (_, resource, served) = self._lookups(call), call.submission
        planner = Planner([replace(call.policy, plan_rules=rules)], lookups, retrofit=True)
        draft = planner.draft_of(Subject(resource, call.ref, served, lookups))
        verdicts = [each.verdict for each in draft.results]
        patched = draft.current.resource
        if patched is resource and self._policies.source(call.key):
            # The classic rule that it stands for calls it a skip when nothing changes.
            verdicts = [_unchanged(each) for each in verdicts]
        return _qualified(
            (Response(call.key, call.ref, each, "Mutation", patched) for each in verdicts), lookups
        )

    def _validate(self, call: _Call) -> Iterable[Response]:
        lookups, request = self._lookups(call), call.submission.request
        verdicts = _verdicts(call, lookups)
        may_be_excused = request.operation == "UPDATE" and call.key.group == CLASSIC_GROUP
        if may_be_excused and any(each.outcome is Outcome.FAIL for each in verdicts):
            failed = self._failed_before(call)
            verdicts = [
                Verdict(each.rule, Outcome.SKIP, EXCUSED)
                if each.outcome is Outcome.FAIL
                and each.rule in failed
                and allows_existing_violations(call.policy.document, each.rule)
                else each
                for each in verdicts
            ]
        resource = call.submission.resource
        return _qualified(
            (Response(call.key, call.ref, each, "Validation", resource) for each in verdicts),
            lookups,
        )

    def _failed_before(self, call: _Call) -> set[str]:
        """The rules that would have refused to create the old object."""
        old = call.submission.request.old_object or {}
        creation = self._call(call.key, call.ref, old, "CREATE")
        if creation is None:
            return set()
        given = dig(creation.submission.request.variables, "request") or {}
        bare = {key: value for key, value in given.items() if key not in ("object", "oldObject")}
        request = creation.submission.request
        request = replace(request, variables=request.variables | {"request": bare})
        creation = creation._replace(submission=Submission(request, old, call.submission.type))
        with admitting(request):
            verdicts = _verdicts(creation, self._lookups(creation))
        return {each.rule for each in verdicts if each.outcome is Outcome.FAIL}

    def _follow_up(self, call: _Call) -> Iterable[Response]:
        if not any(map(works_in_background, call.policy.plan_rules)):
            return ()
        _, resource, served = call.submission
        lookups = self._lookups(call, self._suite.cluster.holding(resource))
        trigger = Subject(resource, call.ref, served, lookups)
        return _qualified(list(background_responses(call.policy, trigger)), lookups)

    def _lookups(self, call: _Call, cluster: SuiteCluster | None = None) -> MockedLookups:
        is_converted = self._policies.source(call.key) is not None
        cluster, namespace = cluster or self._suite.cluster, call.ref.namespace
        if is_converted and namespace and not cluster.get(NAMESPACES, "", namespace):
            # A classic rule sees a bare `namespaceObject` where the suite gives none.
            bare = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
            cluster = cluster.holding(bare)
        return MockedLookups(
            cluster,
            self._suite.mocks,
            self._policies.first.global_entries,
            for_cel=call.key.group != CLASSIC_GROUP,
            is_blind=is_converted and bool(call.submission.request.idle_sources),
        )


def _verdicts(call: _Call, lookups: MockedLookups) -> list[Verdict]:
    served = call.submission.type
    scanner = Scanner([call.policy], served, lookups, PolicyGaps(), sharing=_no_sharing(served))
    return list(scanner.judge(call.submission.resource, call.ref).verdicts[0] or ())


@cache
def _no_sharing(served: ResourceType) -> Sharing:
    """Each request has values of its own, so no verdict serves a second one."""
    return Sharing([], served)


def _withheld(response: Response) -> Response:
    if response.verdict.outcome not in FINDING_OUTCOMES:
        return response
    verdict = response.verdict._replace(message=WITHHELD)
    return response._replace(verdict=verdict, lacking=response.lacking and _LACKING)


def _unchanged(verdict: Verdict) -> Verdict:
    is_pass = verdict.outcome is Outcome.PASS
    return Verdict(verdict.rule, Outcome.SKIP, "no patches applied") if is_pass else verdict


def _qualified(responses: Iterable[Response], lookups: MockedLookups) -> Iterator[Response]:
    """An error that is backscan's, or the suite's, must not pass for an expected one."""
    for each in responses:
        _, outcome, message, _ = each.verdict
        lacking = ""
        if outcome is Outcome.ERROR:
            is_unsupported = any(sign in message for sign in _SIGNS_OF_UNSUPPORTED)
            lacking = message if is_unsupported or lookups.unanswered else ""
        yield each._replace(sensitive=each.sensitive or lookups.secret_reads > 0, lacking=lacking)
