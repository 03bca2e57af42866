"""A diff shows each changed line under the fields that lead to it."""

import textwrap

import pytest
import yaml

from backscan.changes.diff_text import diff_text
from backscan.changes.diffs import patch_between


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param(
            "{metadata: {labels: {a: x, b: x, c: x}}, spec: {}}",
            "{metadata: {labels: {b: x, c: z}}, spec: {limits: {cpu: '1'}}}",
            """
              metadata:
                labels:
            -     a: x
            -     c: x
            +     c: z
              spec:
            +   limits:
            +     cpu: "1"
            """,
            id="fields-without-their-neighbours",
        ),
        pytest.param(
            "containers: [{name: old}, {name: app, args: [a, b]}, {name: log, image: v1}]",
            "containers: [{name: app, args: [a, c, d]}, {name: new}, {name: log, image: v2}]",
            """
              containers:
            - - name: old
              - name: app
                args:
            -   - b
            +   - c
            +   - d
            + - name: new
              - name: log
            -   image: v1
            +   image: v2
            """,
            id="elements-that-have-moved",
        ),
        pytest.param(
            "rules: [{verbs: [get]}, {verbs: [get]}]",
            "rules: [{verbs: [get]}, {verbs: [get, list]}]",
            """
              rules:
              - # item 2
                verbs:
            +   - list
            """,
            id="element-without-a-name",
        ),
        pytest.param(
            r'conf: "a\nb\nc\nd\ne\n"',
            r'conf: "a\nb\nc\nd\nE\n"',
            """
              conf: |
                # from line 3
                c
                d
            -   e
            +   E
            """,
            id="one-line-of-a-text",
        ),
    ],
)
def test_diff(before, after, expected):
    before, after = yaml.safe_load(before), yaml.safe_load(after)

    text = diff_text(before, after, patch_between(before, after))

    assert text == textwrap.dedent(expected).strip("\n")
