"""Bounds on input, each well above what real clusters and policies need."""

FILE_BYTES = 4 * 2**30
OBJECT_BYTES = 16 * 2**20
# Objects are listed and judged in pages, of which a process holds a few copies.
PAGE_OBJECTS = 500
PAGE_BYTES = 8 * 2**20
NESTING_DEPTH = 128
YAML_ALIAS_NODES = 1_000_000
EXPRESSION_CHARACTERS = 100_000
EVALUATION_STEPS = 1_000_000
# For one object, in all the loops within one `foreach` entry.
NESTED_ELEMENTS = 100_000
MESSAGE_CHARACTERS = 16_384
