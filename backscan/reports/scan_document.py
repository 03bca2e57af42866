"""The JSON document of a scan, with one result on each line."""

from collections.abc import Iterable
from functools import lru_cache
from typing import BinaryIO

from msgspec.json import encode

from backscan.reports.heading import Heading
from backscan.reports.sharing import REMEMBERED, Judgements, Shared, Summary
from backscan.results import Judgement, Report, verdict_json
from backscan.text import storable


def write_json(reports: Iterable[Report], out: BinaryIO, heading: Heading) -> None:
    opening = {
        "run": heading.run,
        "gaps": [storable(gap) for gap in heading.shortfalls],
        "notes": [storable(note) for note in heading.notes],
    }
    out.write(encode(opening)[:-1] + b',"results":[')
    summary, pieces_of = Summary(), Shared(_pieces)
    is_first = True
    for resource, _, judgements in reports:
        if judgements:
            summary.add(judgements)
            results = encode(resource.to_json()).join(pieces_of(judgements))
            out.write(results[1:] if is_first else results)
            is_first = False
    out.write(b'\n],"summary":' + encode(summary.totals) + b"}\n")


def _pieces(judgements: Judgements) -> list[bytes]:
    """An object's results, after a comma, and cut apart wherever its reference goes."""
    first, *rest = map(_piece, judgements)
    return [first[1:], *rest, b"}"]


@lru_cache(maxsize=REMEMBERED)
def _piece(judgement: Judgement) -> bytes:
    return b"},\n" + encode(verdict_json(*judgement))[:-1] + b',"resource":'
