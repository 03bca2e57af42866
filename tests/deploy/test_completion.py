"""What the shells' completion scripts ask the installed command."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from backscan.version import VERSION

COMMAND = Path(sys.executable).with_name("backscan")
TYPED = "backscan sche"


def output(*arguments, **variables):
    return subprocess.check_output([COMMAND, *arguments], env=os.environ | variables, text=True)


def test_version():
    assert output("--version") == f"backscan {VERSION}\n"


@pytest.mark.parametrize(
    ("shell", "variables"),
    [
        ("bash", {"COMP_WORDS": TYPED, "COMP_CWORD": "1"}),
        ("zsh", {"_TYPER_COMPLETE_ARGS": TYPED}),
        ("fish", {"_TYPER_COMPLETE_ARGS": TYPED, "_TYPER_COMPLETE_FISH_ACTION": "get-args"}),
    ],
)
def test_a_command_is_completed(shell, variables):
    offered = output(_BACKSCAN_COMPLETE=f"complete_{shell}", **variables)
    assert "scheduler" in offered
    assert "worker" not in offered
