"""The smallest edits of a text that turn one of its values into another."""

import re
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any, NamedTuple

from backscan.changes.edits import canonical
from backscan.files.layout import Node
from backscan.fixing.writing_style import WritingStyle, block_scalar, column_of
from backscan.values.equality import json_equal

_SKIPPED = r"(?:\s+|#[^\n]*)*+"
_TO_DASH = re.compile(r"(?:\s+|#[^\n]*|[&!]\S*)*+")
_COLON = re.compile(f"{_SKIPPED}:|")
_COMMA = re.compile(r"[ \t]*,|")
_BLOCK_HEADER = re.compile(r"(?:[&!]\S*\s+)*([|>][-+0-9]*)")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_MARGIN = re.compile(r"[ \t]*")
_COMMENT_LINE = re.compile(r"( *)#[^\n]*\n")
_FIRST_TEXT = re.compile(r"\n( *)[^ \r\n]")
_WORDS = re.compile(r"(\s+)")


class Splice(NamedTuple):
    start: int
    end: int
    # Its lines end in a bare line feed.
    text: str


class _Member(NamedTuple):
    """An entry of a mapping or an element of a list."""

    start: int
    # Just after its colon or dash.
    lead: int
    value: Node


# New members by the position of the one that they follow, which is -1 for none.
# An element of a list has no key.
_Additions = dict[int, list[tuple[str | None, Any]]]


class Splicer:
    """Collects splices for a text that ends in a line break.

    An alias, and what a merge key brings in, are left alone: they change only if their anchor
    does. So the result has to be checked by parsing it.
    """

    def __init__(self, text: str, style: WritingStyle) -> None:
        self._text, self._style = text, style
        self.splices: list[Splice] = []
        # The anchors that a change lies under, or would have to pass through.
        self.anchors: list[str] = []

    def edit(self, node: Node, old: Any, new: Any) -> None:
        """For two mappings, or two lists."""
        if node.anchor:
            self.anchors.append(node.anchor)
        if node.kind == "alias":
            return
        members = self._members(node)
        pair = self._pair_entries if node.kind == "mapping" else _pair_elements
        kept, added = pair(node, old, new)
        if node.is_flow and not kept:
            self._replace_in_flow(node, new)
            return
        for position, (was, wanted) in kept.items():
            if not json_equal(was, wanted):
                self._edit_member(node, members[position], was, wanted)
        gone = (each.value for at, each in enumerate(members) if at not in kept)
        self.anchors += [each.anchor for each in gone if each.anchor]
        rearrange = self._rearrange_flow if node.is_flow else self._rearrange_block
        rearrange(members, set(kept), added)

    def _pair_entries(
        self, node: Node, old: Any, new: Any
    ) -> tuple[dict[int, tuple[Any, Any]], _Additions]:
        names = node.names
        last = {name: at for at, name in enumerate(names)}
        kept: dict[int, tuple[Any, Any]] = {}
        for at, name in enumerate(names):
            if name not in old:
                if not all(key in new and json_equal(old[key], new[key]) for key in old):
                    merged = node.values[at]
                    self.anchors += [e.anchor for e in (merged, *merged.values) if e.anchor]
                kept[at] = None, None
            elif name in new:
                kept[at] = (old[name], new[name]) if last[name] == at else (None, None)
        return kept, {len(names) - 1: [each for each in new.items() if each[0] not in old]}

    def _members(self, node: Node) -> list[_Member]:
        if node.kind == "mapping":
            return [
                _Member(key.start, self._past(_COLON, key.end), value)
                for key, value in zip(node.keys, node.values, strict=True)
            ]
        if node.is_flow:
            return [_Member(each.start, each.start, each) for each in node.values]
        after = [node.start, *(each.end for each in node.values[:-1])]
        dashes = (self._past(_TO_DASH, position) for position in after)
        return [_Member(at, at + 1, each) for at, each in zip(dashes, node.values, strict=True)]

    def _edit_member(self, parent: Node, member: _Member, old: Any, new: Any) -> None:
        node = member.value
        is_alike = isinstance(new, dict if node.kind == "mapping" else list)
        if node.kind == "alias" or (node.values and is_alike and new):
            self.edit(node, old, new)
            return
        if node.anchor:
            self.anchors.append(node.anchor)
        if self._reword(node, old, new):
            return
        if parent.is_flow:
            self._replace_in_flow(node, new)
        else:
            self._replace_in_block(member, new, is_element=parent.kind == "sequence")

    def _reword(self, node: Node, old: Any, new: Any) -> bool:
        """Text that is folded over several lines keeps its folds, if only some words change."""
        written = self._text[node.start : node.end]
        is_folded = "\n" in written and node.style != "|" and self._style.uses_block_scalars
        if not (is_folded and isinstance(old, str) and isinstance(new, str)):
            return False
        words = [_WORDS.split(old), _WORDS.split(new)]
        before = _alike_at_start(*words)
        after = _alike_at_start(*(each[before:][::-1] for each in words))
        gone, come = ("".join(each[before : len(each) - after]) for each in words)
        if not gone.strip() or written.count(gone) != 1 or "\n" in gone + come:
            return False
        start = node.start + written.index(gone)
        self._splice(start, start + len(gone), come)
        return True

    def _replace_in_flow(self, node: Node, new: Any) -> None:
        text = self._style.flow(new, node.style, self._margin(node.start))
        anchor = f"&{node.anchor} " if node.anchor else ""
        self._splice(node.start, node.end, " " * (node.start == node.end) + anchor + text)

    def _replace_in_block(self, member: _Member, new: Any, *, is_element: bool) -> None:
        """The rest of the first line stays, since a comment can stand there."""
        node, style, column = member.value, self._style, column_of(self._text, member.start)
        start, head_end = node.start, node.end
        if node.is_block_scalar:
            head_end = self._past(_BLOCK_HEADER, node.start)
        elif node.is_block_collection and "\n" in self._text[member.lead : node.start]:
            start = head_end = member.lead
        elif node.is_block_collection:
            head_end = self._line_end(node.start)
        if node.is_block_scalar and style.fits_block_scalar(new):
            first = _FIRST_TEXT.search(self._text, head_end, node.end)
            head, body = block_scalar(new, len(first[1]) if first else column + 2)
        elif is_element and isinstance(new, dict | list):
            head, body = style.flow(new), []
        else:
            head, body = style.block(new, column, "" if node.is_block_scalar else node.style)
        head = f"&{node.anchor} {head}".rstrip() if node.anchor else head
        if not head:
            start = member.lead
        self._splice(start, head_end, " " * (start == member.lead and bool(head)) + head)
        end = self._line_end(max(head_end, self._end(node)))
        self._splice(self._line_end(head_end), end, "".join(f"\n{line}" for line in body))

    def _rearrange_block(self, members: list[_Member], kept: set[int], added: _Additions) -> None:
        text, first = self._text, members[0].start
        column = column_of(text, first)
        # As the first key of a list's element does.
        shares_line = bool(text[first - column : first].strip())

        def lines(position: int) -> str:
            return "".join(
                f"{line}\n"
                for key, value in added[position]
                for line in (
                    self._style.element(value, column)
                    if key is None
                    else self._style.entry(key, value, column)
                )
            )

        if added.get(-1) and shares_line:
            self._splice(first, first, lines(-1)[column:] + " " * column)
        elif added.get(-1):
            self._splice(first - column, first - column, lines(-1))
        for position, member in enumerate(members):
            end = self._line_end(self._end(member.value))
            below = text.index("\n", end) + 1
            if position not in kept and (position or not shares_line):
                self._splice(member.start - column, below, "")
            elif position not in kept:
                moves_up = 1 in kept and not added.get(0) and members[1].start == below + column
                self._splice(first, members[1].start if moves_up else end, "")
            if added.get(position):
                # Comments that are indented further belong to the member above them.
                while (comment := _COMMENT_LINE.match(text, below)) and len(comment[1]) > column:
                    below = comment.end()
                self._splice(below, below, lines(position))

    def _rearrange_flow(self, members: list[_Member], kept: set[int], added: _Additions) -> None:
        text, style, last = self._text, self._style, max(kept)
        margin = self._margin(members[last].start)
        is_spread = len(margin) == column_of(text, members[last].start)
        gap = f"\n{margin}" if is_spread else style.space

        def written(position: int) -> list[str]:
            return [
                ("" if key is None else f"{style.flow(key)}:{style.space}")
                + style.flow(value, margin=margin if is_spread else None)
                for key, value in added.get(position, ())
            ]

        for position, (start, _, value) in enumerate(members):
            if position <= last:
                self._splice(start, start, "".join(f"{e},{gap}" for e in written(position - 1)))
            if position in kept:
                continue
            if position < last:
                whole = start, members[position + 1].start
                between = text[value.end : whole[1]]
            else:
                whole = members[position - 1].value.end, value.end
                between = text[whole[0] : start]
            self._splice(*((start, self._past(_COMMA, value.end)) if "#" in between else whole), "")
        ending = [each for position in range(last, len(members)) for each in written(position)]
        end = members[last].value.end
        comma = self._past(_COMMA, end)
        if ending and is_spread and text[comma : self._line_end(comma)].lstrip().startswith("#"):
            self._splice(end, end, "," * (comma == end))
            self._splice(self._line_end(end), self._line_end(end), gap + f",{gap}".join(ending))
        else:
            self._splice(end, end, "".join(f",{gap}{each}" for each in ending))

    def keep_last_line_unbroken(self, node: Node) -> None:
        """For a text whose last line break was added: a block scalar there must not gain it."""
        while node.is_block_collection:
            node = node.values[-1]
        header = _BLOCK_HEADER.match(self._text, node.start) if node.is_block_scalar else None
        if header is None or self._line_end(self._end(node)) < len(self._text.rstrip("\r\n")):
            return
        is_replaced = any(each.start < header.end() <= each.end for each in self.splices)
        if not is_replaced and any(each.start == len(self._text) for each in self.splices):
            self._splice(*header.span(1), re.sub("[-+]", "", header[1]) + "-")

    def _end(self, node: Node) -> int:
        """A place on the node's last line. The parser gives a block scalar the blank ones too."""
        while node.is_block_collection:
            node = node.values[-1]
        if not node.is_block_scalar:
            return node.end
        end = node.start + len(self._text[node.start : node.end].rstrip(" \t\r\n"))
        content = node.text.rstrip(" \t\n")
        blank_lines = node.text[len(content) :].removesuffix("\n").count("\n")
        for _ in range(blank_lines + bool(node.text and not content)):
            end = self._text.index("\n", end) + 1
        return end

    def _margin(self, position: int) -> str:
        start = position - column_of(self._text, position)
        return self._text[start : self._past(_MARGIN, start)]

    def _line_end(self, position: int) -> int:
        return self._past(_REST_OF_LINE, position)

    def _past(self, pattern: re.Pattern[str], position: int) -> int:
        found = pattern.match(self._text, position)
        return found.end() if found else position

    def _splice(self, start: int, end: int, text: str) -> None:
        if text or start < end:
            self.splices.append(Splice(start, end, text))


def _alike_at_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _pair_elements(
    _node: Node, old: Any, new: Any
) -> tuple[dict[int, tuple[Any, Any]], _Additions]:
    """By name or value, and what is left between those by position."""
    old_names, new_names = (
        [canonical(each.get("name", each) if isinstance(each, dict) else each) for each in side]
        for side in (old, new)
    )
    kept: dict[int, tuple[Any, Any]] = {}
    added: _Additions = {}
    for _, start, end, new_start, new_end in SequenceMatcher(
        None, old_names, new_names
    ).get_opcodes():
        paired = min(end - start, new_end - new_start)
        kept |= {start + at: (old[start + at], new[new_start + at]) for at in range(paired)}
        added.setdefault(end - 1, []).extend((None, e) for e in new[new_start + paired : new_end])
    return kept, added
