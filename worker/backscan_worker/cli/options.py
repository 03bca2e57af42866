"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from backscan.reports.formats import Format

_SOURCE = "Source (files or a cluster)"


class Plain(StrEnum):
    TABLE = "table"
    JSON = "json"


class Severity(StrEnum):
    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    INFO = "info"


PolicyPaths = Annotated[
    list[Path] | None,
    Argument(metavar="[POLICY]...", help="Files and folders. Default: the stored policies."),
]
Resources = Annotated[
    list[Path] | None,
    Option(
        "--resource",
        "-r",
        help="A file or folder of objects, or - for standard input. Repeatable.",
        rich_help_panel=_SOURCE,
    ),
]
UseCluster = Annotated[
    bool, Option("--cluster", help="Read the cluster that kubectl would.", rich_help_panel=_SOURCE)
]
Kubeconfig = Annotated[
    Path | None, Option(help="The kubeconfig file to use.", rich_help_panel=_SOURCE)
]
Context = Annotated[
    str, Option(help="The kubeconfig context to use.", show_default=False, rich_help_panel=_SOURCE)
]
Name = Annotated[
    str,
    Option(
        help="Record results under this name. Default: the context's, or one made from the paths.",
        show_default=False,
        rich_help_panel=_SOURCE,
    ),
]
Exceptions = Annotated[
    list[Path] | None,
    Option("--exceptions", "--exception", "-e", help="A file or folder of exceptions. Repeatable."),
]
ChosenPolicies = Annotated[
    list[str] | None,
    Option("--policy", help="Only policies of this name or path. Wildcards work. Repeatable."),
]
ExcludedPolicies = Annotated[
    list[str] | None,
    Option("--exclude-policy", help="Not policies of this name or path. Repeatable."),
]
Namespace = Annotated[
    str, Option("--namespace", "-n", help="Only objects in this namespace.", show_default=False)
]
ReportFormat = Annotated[Format, Option("--output", "-o", help="The format to print.")]
PlainFormat = Annotated[Plain, Option("--output", "-o", help="The format to print.")]
FailOn = Annotated[
    Severity | None,
    Option(help="Exit 1 only for this severity or worse, or an error. No severity counts as info."),
]
AllRules = Annotated[
    bool, Option("--all-rules", help="Also run admission-only rules, if they need no user.")
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
