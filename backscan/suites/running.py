"""Runs the suites in some files. One that is broken costs only itself."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from backscan.errors import InputError, safe_description
from backscan.fields import Field
from backscan.files.documents import Document
from backscan.files.sources import blaming
from backscan.objects import dig
from backscan.suites.cases import Cases
from backscan.suites.folder import Folder
from backscan.suites.policies import Replacements, SuitePolicies
from backscan.suites.responses import SuiteResult
from backscan.suites.suite import Suite, suite_documents
from backscan.text import storable


def run_suites(
    files: Iterable[Path], replacements: Replacements | None = None
) -> Iterator[SuiteResult]:
    for path in files:
        try:
            documents = suite_documents(path)
        except InputError as error:
            yield SuiteResult(storable(str(path)), error=str(error))
            continue
        folder = Folder(path.parent)
        yield from (_run(each, folder, replacements) for each in documents)


def _run(test: Document, folder: Folder, replacements: Replacements | None) -> SuiteResult:
    name = dig(test.body, "metadata", "name") or dig(test.body, "name") or ""
    result = SuiteResult(test.file, storable(str(name)))
    try:
        with blaming(test.file):
            suite = Suite(Field(test.body), folder)
            documents = replacements.applied_to(suite.policies) if replacements else suite.policies
            policies = SuitePolicies(documents, suite.user)
            cases = Cases(suite, policies)
            result.cases = list(cases.all())
        broken = [f"not run: {error}" for error in policies.first.broken.values()]
        result.notes = list(dict.fromkeys([*suite.notes, *broken, *cases.notes]))
    except Exception as error:
        result.error = safe_description(error)
    return result
