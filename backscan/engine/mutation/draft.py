"""One object on its way through the rules."""

from backscan.changes.change import Cause, Change
from backscan.changes.diffs import patch_between
from backscan.changes.gitops import GitOps
from backscan.changes.holds import SECRET_VALUES, Hold, dropped_data
from backscan.changes.masking import hidden, hidden_alike, hidden_patch
from backscan.engine.mutation.owners import Owners, owner_of_changed_template
from backscan.engine.mutation.runner import Runner, Trigger
from backscan.engine.mutation.subresources import STATUS
from backscan.objects import Json
from backscan.policies.compiled import Subject
from backscan.policies.mutation_rule import Aim, Attempt
from backscan.policies.policy import Policy
from backscan.results import Outcome, PolicyInfo, Result, Verdict
from backscan.secrets import masked


class Draft:
    """A `rehearsal` is only compared with its start, so nothing in it needs masking."""

    def __init__(self, start: Subject, *, rehearsal: bool = False) -> None:
        self.start = self.current = start
        self.rehearsal = rehearsal
        self.results: list[Result] = []
        self.causes: dict[Cause, None] = {}
        self._subresources: set[str] = set()
        self._dropped: set[str] = set()
        # The current object, without what came from a Secret.
        self._shown = self._concealed(start.resource)
        self._policy: Policy | None = None
        self._unpatched = self._shown_unpatched = start.resource

    def note(self, runner: Runner, verdict: Verdict) -> None:
        self.results.append(Result(runner.policy.info, verdict, self.start.ref))

    def is_decided_by(self, policy: PolicyInfo) -> bool:
        """A rule of the policy has patched the object, or erred and so might have."""
        return any(cause.policy == policy for cause in self.causes) or any(
            each.policy == policy and each.verdict.outcome is Outcome.ERROR for each in self.results
        )

    def run_in_place(self, runner: Runner, owners: Owners) -> None:
        if runner.policy is not self._policy:
            self._policy = runner.policy
            self._unpatched, self._shown_unpatched = self.current.resource, self._shown
        target, blind = self.current, None
        selected = runner.selects(target)
        if isinstance(selected, Verdict):
            self.note(runner, runner.redacted(selected, None) if self._is_masked else selected)
        elif selected:
            attempt = runner.attempt(runner.fire(target, self._unpatched), target, None)
            if runner.rule.admission and (left := self._left_to_owner(runner, owners, attempt)):
                self.note(runner, left)
                return
            if self._needs_blind_run(runner):
                subject = runner.blinded(target, self._shown)
                unpatched = runner.blinded(target, self._shown_unpatched).resource
                forced = attempt.resource is not target.resource
                blind = runner.attempt(
                    runner.fire(subject, unpatched), subject, None, forced=forced
                )
            self._take(runner, attempt, blind)

    def run_aimed(self, runner: Runner, trigger: Trigger, aim: Aim) -> Outcome:
        target, triggered, blind = self.current, trigger.triggered, None
        if self.rehearsal and runner.saw_clock:
            triggered = runner.fire(trigger.subject, trigger.subject.resource)
        attempt = runner.attempt(triggered, target, aim)
        is_changed = attempt.resource is not target.resource
        if self._needs_blind_run(runner):
            subject = runner.blinded(target, self._shown)
            blind = runner.attempt(runner.blind_rule(trigger), subject, aim, forced=is_changed)
        if is_changed and aim.subresource == STATUS:
            self._subresources.add(STATUS)
        self._take(runner, attempt, blind)
        return attempt.verdict.outcome

    def change(self, gitops: GitOps, *, settles: bool) -> Change:
        before, after, shown = self.start.resource, self.current.resource, self._shown
        patch = shown_patch = patch_between(before, after)
        shown_before, sensitive = before, False
        if self._is_masked:
            shown_before = self._concealed(hidden_alike(before, after, shown))
            shape = self.start.lookups.cluster.shape(self.start.type)
            shown_patch, sensitive = hidden_patch(
                patch, (before, after), (shown_before, shown), shape
            )
        # A pointer can have a key that came from a Secret.
        dropped = () if self._is_masked else self._dropped
        reasons = {
            Hold.GITOPS: gitops.reason_to_hold(before),
            Hold.DROPS_DATA: dropped_data(dropped) if self._dropped else "",
            Hold.NO_UNDO: SECRET_VALUES if sensitive else "",
        }
        return Change(
            resource=self.start.ref,
            type=self.start.type,
            causes=tuple(self.causes),
            before=before,
            after=after,
            patch=patch,
            shown_before=shown_before,
            shown_after=shown,
            shown_patch=shown_patch,
            sensitive=sensitive,
            settles=settles,
            subresources=tuple(self._subresources),
            holds={hold: reason for hold, reason in reasons.items() if reason},
        )

    @property
    def _is_masked(self) -> bool:
        return self._shown is not self.current.resource

    def _left_to_owner(self, runner: Runner, owners: Owners, attempt: Attempt) -> Verdict | None:
        """The rule's result, if its patch belongs on the object's controller."""
        if attempt.resource is self.current.resource:
            return None
        reached = runner.guarded(lambda: owners.reached(self.start), matching=True)
        if isinstance(reached, Verdict):
            return reached
        if reached:
            return Verdict(runner.rule.name, Outcome.SKIP, f"left to its owner, {reached}")
        if owner := owner_of_changed_template(self.current, attempt.resource):
            return runner.error(
                f"the template of an owned ReplicaSet is never changed; match {owner} instead"
            )
        return None

    def _needs_blind_run(self, runner: Runner) -> bool:
        return not self.rehearsal and (runner.saw_secret or self._is_masked)

    def _concealed(self, resource: Json) -> Json:
        return masked(resource) if self.start.type.is_secret else resource

    def _take(self, runner: Runner, attempt: Attempt, blind: Attempt | None) -> None:
        verdict, resource, dropped = attempt
        self._dropped.update(dropped)
        if blind is None:
            self._shown = resource
        else:
            verdict = runner.redacted(verdict, blind.verdict)
            self._shown = self._concealed(
                hidden(resource, blind.resource, self._shown, runner.words)
            )
        if resource is not self.current.resource:
            self.current = Subject(resource, self.start.ref, self.start.type, self.start.lookups)
            self.causes[runner.cause] = None
        self.note(runner, verdict)
