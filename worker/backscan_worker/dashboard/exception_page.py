"""The page of exceptions."""

from collections import Counter

from backscan_models.queries.exceptions import exception_summaries
from backscan_models.queries.paging import PAGE_SIZE, Page
from backscan_worker.dashboard.parameters import PageNumber, Parameters
from backscan_worker.dashboard.visit import Context, Visit


class ExceptionsParameters(Parameters, frozen=True):
    cluster: str = ""
    page: PageNumber = 1


def exceptions_page(visit: Visit, asked: ExceptionsParameters) -> Context:
    found = exception_summaries(visit.session, [each.name for each in visit.chosen(asked.cluster)])
    end = asked.page * PAGE_SIZE
    return {
        "page": Page(found[end - PAGE_SIZE : end], asked.page, end < len(found)),
        "by_state": Counter(each.state for each in found),
    }
