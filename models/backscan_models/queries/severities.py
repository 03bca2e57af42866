"""Severities as the dashboard names and orders them."""

from sqlalchemy import case
from sqlmodel import col

from backscan.results import SEVERITIES
from backscan_models.tables import RevisionRow

# What a policy that states no severity is listed under.
UNRATED = "unrated"
GRADES = (*SEVERITIES, UNRATED)

RANK = case(
    {severity: rank for rank, severity in enumerate(SEVERITIES)},
    value=col(RevisionRow.severity),
    else_=GRADES.index(UNRATED),
)


def grade_of(severity: str) -> str:
    return severity or UNRATED


def severity_of(grade: str) -> str:
    return "" if grade == UNRATED else grade
