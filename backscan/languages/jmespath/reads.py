"""Works out what a query reads. Where it cannot follow a value, it counts all of that value."""

from collections.abc import Callable

from backscan.languages.jmespath.syntax import Node
from backscan.values.read_sets import ReadSet, UnboundedReadError, read_whole

# The places that a value may come from, be it one of them or a list of them.
Places = list[ReadSet]
# The places behind a name at the root of a query. Raises UnboundedReadError.
Roots = Callable[[str], Places]


def follow_query(node: Node, roots: Roots) -> Places:
    """Marks what is read on the way, and returns where the result comes from."""
    return _follow(node, roots)


def _follow(node: Node, current: Places | Roots) -> Places:
    children = node.children
    match node.kind:
        case "literal":
            return []
        case "field":
            return current(node.value) if callable(current) else _fields(current, node.value)
        case "current" | "index" | "slice":
            if callable(current):
                raise UnboundedReadError
            return current
        case "chain" | "pipe" | "projection" | "flatten":
            found = _follow(children[0], current)
            for child in children[1:]:
                found = _follow(child, found)
            return found
        case "filter_projection":
            elements = _follow(children[0], current)
            _read_keys(_follow(children[2], elements))
            return _follow(children[1], elements)
        case "value_projection":
            read_whole(_follow(children[0], current))
            return []
        case "or" | "and" | "multi_select_list":
            operands = [_follow(child, current) for child in children]
            for tested in operands[:-1] if node.kind != "multi_select_list" else ():
                _read_keys(tested)
            return list(dict.fromkeys(each for places in operands for each in places))
        case "not_expression":
            _read_keys(_follow(children[0], current))
            return []
        case "function_expression" if node.value in ("keys", "length") and len(children) == 1:
            _read_keys(_follow(children[0], current))
            return []
    # An `&expression` sees only the other arguments, which count whole.
    for child in children:
        if child.kind != "expref":
            read_whole(_follow(child, current))
    return []


def _read_keys(places: Places) -> None:
    """Also for a test of truth, since an empty mapping is false."""
    for place in places:
        place.has_keys = place.has_element_keys = True


def _fields(places: Places, name: str) -> Places:
    return [place.at(name) for place in places]
