"""Both kinds of key tell objects apart wherever their read set does."""

import json
import random

import pytest

from backscan.engine.scanning.policy_keys import compile_policy_keys
from backscan.engine.scanning.projection import compile_projection
from backscan.values.read_sets import ReadSet

NAMES = ["a", "b", "a/b.c", "é"]
ODD_NAMES = ['say "hi"', "back\\slash", "line\nbreak", "'\"]: return []\n#{0}", "", "\x7f"]


def some_value(rng, depth=3):
    match rng.randrange(6) if depth else 0:
        case 0 | 1:
            return rng.choice([0, 1, 1.0, True, "1", "mapping", None])
        case 2:
            return [some_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    return {name: some_value(rng, depth - 1) for name in rng.sample(NAMES, rng.randrange(3))}


def some_reads(rng):
    reads = ReadSet()
    for _ in range(rng.randint(1, 3)):
        place = reads.at(*rng.choices(NAMES, k=rng.choice([0, 1, 1, 2, 2, 3, 3])))
        place.is_whole, place.has_keys = rng.random() < 0.3, rng.random() < 0.4
        place.has_element_keys = place.has_keys and rng.random() < 0.5
    return reads


def seen(place, value, is_element=False):
    """What a read set is defined to read."""
    if place.is_whole or not isinstance(value, dict | list):
        return json.dumps(value)
    if isinstance(value, list):
        return ("list", *(seen(place, each, True) for each in value))
    has_keys = place.has_element_keys if is_element else place.has_keys
    fields = (name in value and seen(inner, value[name]) for name, inner in place.fields.items())
    return ("mapping", has_keys and tuple(value), *fields)


@pytest.mark.parametrize("seed", range(40))
def test_objects_with_one_key_are_alike_in_all_that_is_read(seed):
    rng = random.Random(seed)
    read_sets = [some_reads(rng) for _ in range(4)]
    keys_of, projections = compile_policy_keys(read_sets), [*map(compile_projection, read_sets)]
    views = {}
    for _ in range(300):
        resource = {name: some_value(rng) for name in rng.sample(NAMES, 2)}
        text = json.dumps(resource).encode()
        for at, (reads, key) in enumerate(zip(read_sets, keys_of(resource), strict=True)):
            for place in ((at, "policy", key), (at, "projection", projections[at](text))):
                assert views.setdefault(place, seen(reads, resource)) == seen(reads, resource)
    assert len(views) < 300 * 8


def test_reading_an_object_s_own_keys_leaves_their_values_out():
    (reads := ReadSet()).has_keys = True
    project = compile_projection(reads)
    assert project(b'{"status": 1}') == project(b'{"status": 2}') != project(b'{"spec": 2}')


def test_a_key_does_not_depend_on_the_other_read_sets():
    rng = random.Random(1)
    for _ in range(100):
        own, resource = some_reads(rng), {name: some_value(rng) for name in NAMES}
        together = compile_policy_keys([some_reads(rng), own])(resource)
        assert together[1:] == compile_policy_keys([own])(resource)


@pytest.mark.parametrize("path", [*([name] for name in ODD_NAMES), ["spec"] * 40])
def test_any_name_and_any_depth_is_read(path):
    def holding(value):
        for name in reversed(path):
            value = {name: value}
        return value

    (reads := ReadSet()).at(*path)
    project, keys_of = compile_projection(reads), compile_policy_keys([reads])
    assert keys_of(holding(1)) != keys_of(holding(2))
    assert project(json.dumps(holding(1)).encode()) != project(json.dumps(holding(2)).encode())
