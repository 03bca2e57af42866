"""A Test document, with all the files that it names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from backscan.errors import InputError
from backscan.fields import Field
from backscan.files.documents import Document, unlisted
from backscan.files.sources import blaming
from backscan.objects import Json, Ref, dig, ref_of
from backscan.policies.admission import User
from backscan.suites.checks import Check
from backscan.suites.cluster import Kinds, SuiteCluster
from backscan.suites.expectations import expectation_of
from backscan.suites.folder import HEAD_FIELDS, Folder, whole_documents
from backscan.suites.mocks import Mocks
from backscan.suites.values import Values, user_of

_UNSUPPORTED_FIELDS = ("httpPayloads", "envoyPayloads")
_FIELDS = (
    *(*HEAD_FIELDS, "name", "policies", "exceptions", "resources", "results", "checks"),
    *("variables", "values", "userinfo", "context", "jsonPayload", "jsonPayloads"),
    *("targetResources", "paramResources", "clusterResources"),
    *("apiCallResponses", "globalContextEntries", *_UNSUPPORTED_FIELDS),
)
# What a cluster would take from the objects under test, before any request about them.
_SETTING_KINDS = ("Namespace", "CustomResourceDefinition")


class Suite:
    def __init__(self, test: Field, folder: Folder) -> None:
        """Raises InputError."""
        test["kind"].choice("Test")
        test.only(*_FIELDS)
        self.notes: list[str] = []
        self.unsupported = [name for name in _UNSUPPORTED_FIELDS if test[name].value]
        self.expectations = [expectation_of(each, folder) for each in test["results"].elements()]
        self.checks = [Check(each) for each in test["checks"].elements()]
        if not (self.expectations or self.checks):
            raise test["results"].error("is empty, so nothing is tested", "add an expected result")
        self.policies = folder.documents(
            test["policies"].required().elements() + test["exceptions"].elements()
        )
        self.values, self.user = _values(test, folder), _user(test, folder)
        self.mocks = Mocks(test, folder)
        self.payloads = dict(_payloads(test, folder))

        resources, targets, params = (
            self._objects(folder.documents(test[name].elements()))
            for name in ("resources", "targetResources", "paramResources")
        )
        images: list[Field] = []
        described = list(_cluster_objects(test, folder, images))
        if images:
            from backscan.suites.images import DescribedImages

            self.mocks.images = DescribedImages(images)
        self.describes_cluster = bool(described)
        given = [*targets, *params, *described, *self.values.namespaces]
        given += (source for each in self.expectations for source in each.clone_sources)
        given += (each for each in resources if dig(each.body, "kind") in _SETTING_KINDS)
        wanted = [
            document
            for each in self.expectations
            for document in (*(each.patched or ()), *(each.generated or ()))
        ]
        self.kinds = Kinds([*resources, *given, *wanted], described)
        self.cluster = SuiteCluster((self.kinds.placed(each.body) for each in given), self.kinds)
        self.resources, self.targets = self._by_ref(resources), self._by_ref(targets)

    def _objects(self, documents: list[Document]) -> list[Document]:
        kindless = [each for each in documents if not dig(each.body, "kind")]
        self.notes += (f"{each.place} is passed over: it has no kind" for each in kindless)
        return [each for each in documents if dig(each.body, "kind")]

    def _by_ref(self, documents: list[Document]) -> dict[Ref, Json]:
        found: dict[Ref, Json] = {}
        for each in documents:
            resource = self.kinds.placed(each.body)
            if found.setdefault(ref := ref_of(resource), resource) != resource:
                self.notes.append(f"{each.place} is passed over: there is an earlier {ref}")
        return found


def _values(test: Field, folder: Folder) -> Values:
    if not test["variables"].text():
        return Values(test["values"])
    if test["values"].mapping():
        raise test["values"].error("cannot be given beside variables", "move them into that file")
    with folder.only_document(test["variables"]) as document:
        return Values(document)


def _user(test: Field, folder: Folder) -> User | None:
    if not test["userinfo"].text():
        return None
    with folder.only_document(test["userinfo"]) as document:
        return user_of(document)


def _payloads(test: Field, folder: Folder) -> Iterator[tuple[Ref, Any]]:
    for name in (test["jsonPayload"], *test["jsonPayloads"].elements()):
        if name.text():
            with folder.only_document(name) as document:
                yield Ref("", "JSON", "", Path(name.text()).name), document.value


def _cluster_objects(test: Field, folder: Folder, images: list[Field]) -> Iterator[Document]:
    """Of Context and ClusterResource documents, or plain ones. Adds their images to `images`."""
    context = [test["context"]] if test["context"].text() else []
    for path in map(folder.path, context + test["clusterResources"].elements()):
        for document in whole_documents(path):
            if dig(document.body, "kind") not in (None, "Context", "ClusterResource"):
                yield from unlisted(document)
                continue
            with blaming(document.file):
                spec = Field(document.body).only(*HEAD_FIELDS, "spec")["spec"]
                for each in spec.only("resources", "crds", "images")["resources"].elements():
                    yield from unlisted(document._replace(body=each.value))
                images += spec["images"].elements()
                yield from Folder(path.parent).documents(spec["crds"].elements())


def suite_documents(path: Path) -> list[Document]:
    """Raises InputError."""
    if documents := whole_documents(path):
        return documents
    raise InputError("is empty", file=str(path), remedy="write a Test in it")
