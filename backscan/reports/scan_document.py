"""The JSON document of a scan, with one result on each line."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from typing import BinaryIO

from msgspec.json import encode

from backscan.reports.heading import Heading
from backscan.reports.sharing import REMEMBERED, Judgements, Shared, Summary
from backscan.results import Judgement, Report, verdict_json
from backscan.text import storable

# A system call for each object would cost more than making its text.
_OBJECTS_PER_WRITE = 64


def write_json(reports: Iterable[Report], out: BinaryIO, heading: Heading) -> None:
    opening = {
        "run": heading.run,
        "gaps": [storable(gap) for gap in heading.shortfalls],
        "notes": [storable(note) for note in heading.notes],
    }
    out.write(encode(opening)[:-1] + b',"results":[')
    summary, pieces_of = Summary(), Shared(_pieces)
    pending = (report for report in reports if report.judgements)
    is_first = True
    while batch := list(islice(pending, _OBJECTS_PER_WRITE)):
        texts = []
        for resource, _, judgements in batch:
            summary.add(judgements)
            texts.append(encode(resource.to_json()).join(pieces_of(judgements)))
        results = b"".join(texts)
        out.write(results[1:] if is_first else results)
        is_first = False
    owned, before = iter(heading.workloads()), b'\n],"workloads":[\n'
    while some := list(islice(owned, _OBJECTS_PER_WRITE)):
        lines = (encode({"resource": r.to_json(), "workload": w.to_json()}) for r, w in some)
        out.write(before + b",\n".join(lines))
        before = b",\n"
    out.write(b'\n],"summary":' + encode(summary.totals) + b"}\n")


def _pieces(judgements: Judgements) -> list[bytes]:
    """An object's results, after a comma, and cut apart wherever its reference goes."""
    first, *rest = map(_piece, judgements)
    return [first[1:], *rest, b"}"]


@lru_cache(maxsize=REMEMBERED)
def _piece(judgement: Judgement) -> bytes:
    return b"},\n" + encode(verdict_json(*judgement))[:-1] + b',"resource":'
