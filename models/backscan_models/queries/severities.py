"""Severities as the dashboard names and orders them."""

from backscan.results import SEVERITIES

# What a policy that states no severity is listed under.
UNRATED = "unrated"
GRADES = (*SEVERITIES, UNRATED)


def grade_of(severity: str) -> str:
    return severity or UNRATED


def severity_of(grade: str) -> str:
    return "" if grade == UNRATED else grade
