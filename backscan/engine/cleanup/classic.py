"""Compiles CleanupPolicy and ClusterCleanupPolicy."""

from collections.abc import Callable
from functools import cache, lru_cache, partial

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.engine.classic.conditions import compile_guard
from backscan.engine.classic.context import compile_context
from backscan.engine.classic.exceptions import (
    compile_exception,
    excepted,
    exception_finder,
    without_empty_lists,
)
from backscan.engine.classic.matching import Match, Predicate, compile_cleanup_match
from backscan.engine.classic.scope import request_scope
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.cleanup_rule import PROPAGATIONS, UNMET, CleanupRule, Deletion
from backscan.policies.compiled import Companions, Subject
from backscan.policies.roles import key_of
from backscan.results import Outcome, Verdict


def compile_cleanup_policy(document: Json, companions: Companions) -> tuple[CleanupRule]:
    key, spec = key_of(document), Field(document)["spec"]
    match = _match(spec["match"], key.namespace)
    if not match.kinds():
        raise spec["match"].error("selects no kinds", "list one under any[].resources.kinds")
    context = compile_context(spec["context"], key.namespace)
    conditions = compile_guard(without_empty_lists(spec["conditions"]))
    deletion = Deletion(spec["deletionPropagationPolicy"].choice(*PROPAGATIONS))
    # The policy has no rules to name, so an exception that names it covers all of it.
    exceptions = [
        compile_exception(each)._replace(rules=[(key.qualified_name, "*")])
        for each in companions.exceptions
    ]
    finder_for = cache(partial(exception_finder, exceptions, key.qualified_name, "", writes=True))

    def decide(target: Subject) -> Deletion | Verdict:
        scope = request_scope(target.resource, target.ref.namespace, target.lookups)
        scope = context(scope.bind({"target": target.resource}))
        find = finder_for(target.type)
        if found := find(target, scope) if find else []:
            return excepted("", found)
        return deletion if conditions(scope).holds else Verdict("", Outcome.SKIP, UNMET)

    rule = CleanupRule(
        name="",
        triggers=match.kinds(),
        targets=match.kinds(),
        cautions=(),
        selects=_selection(match, _match(spec["exclude"]) if spec["exclude"].mapping() else None),
        decide=decide,
    )
    return (rule,)


def _match(field: Field, policy_namespace: str = "") -> Match:
    match = compile_cleanup_match(field, policy_namespace)
    if match.needs_user:
        raise field.error("names users or roles, and a cleanup has none", "remove them")
    return match


def _selection(match: Match, exclusion: Match | None) -> Callable[[Subject], bool]:
    included_for = cache(match.for_type)

    @lru_cache(maxsize=64)
    def exclusions_for(served: ResourceType, catalog: Catalog) -> list[Predicate]:
        """Every version of a kind shows the same objects, so an exclusion at any of them counts."""
        versions = [e for e in catalog.types if (e.group, e.kind) == (served.group, served.kind)]
        return list(filter(None, map(exclusion.for_type, versions))) if exclusion else []

    def selects(subject: Subject) -> bool:
        included = included_for(subject.type)
        exclusions = exclusions_for(subject.type, subject.lookups.catalog())
        return bool(included and included(subject)) and not any(e(subject) for e in exclusions)

    return selects
