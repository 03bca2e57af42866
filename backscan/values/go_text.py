"""Values as Go prints them, which also decides how Kyverno compares unlike types."""

from typing import Any

from backscan.values.go_numbers import float_text

# The characters that have an escape of one letter.
SHORT_ESCAPES = str.maketrans(
    {raw: "\\" + letter for raw, letter in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)}
)
_TYPE_NAMES = {
    dict: "map[string]interface {}",
    list: "[]interface {}",
    str: "string",
    bool: "bool",
    int: "int64",
    float: "float64",
}


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def type_name(value: Any) -> str:
    return _TYPE_NAMES.get(type(value), "<nil>")


def printed(value: Any) -> str:
    """Go's `%v`, with every number a float: a million is `1e+06`."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if is_number(value):
        return float_text(float(value))
    if isinstance(value, list):
        return f"[{' '.join(map(printed, value))}]"
    if isinstance(value, dict):
        return f"map[{' '.join(f'{key}:{printed(value[key])}' for key in sorted(value))}]"
    return "<nil>"


def as_written(value: Any) -> str:
    """As `printed`, but a whole number keeps its digits."""
    is_whole = type(value) is int or (type(value) is float and value.is_integer())
    return str(int(value)) if is_whole else printed(value)


def quoted(text: str) -> str:
    """Go's `%q`."""
    text = text.translate(SHORT_ESCAPES)
    if not text.isprintable():
        text = "".join(each if each.isprintable() else _escaped(each) for each in text)
    return f'"{text}"'


def _escaped(character: str) -> str:
    escape = ascii(character)[1:-1]
    return escape if character.isascii() else escape.replace("\\x", "\\u00")
