"""Text that one database or the other would refuse."""

import random

from backscan.limits import MESSAGE_CHARACTERS
from tests.support.samples import classic, config_map, matching

# Random, so that no compression brings it under the size of an index entry.
LONG = random.Random(0).randbytes(10_000).hex()


def test_nul_and_very_long_text_are_stored(on_each_database):
    rule = {
        "name": f"rule\0{LONG}",
        "match": matching("ConfigMap"),
        "validate": {"message": "{{ request.object.data.text }}", "deny": {}},
    }
    policy = on_each_database.write("policy.yaml", classic(LONG, rule))
    objects = on_each_database.write(
        "objects.yaml",
        config_map("nul\0name", "nul\0space", {"text": "a\0b"}),
        config_map(LONG, LONG, {"text": LONG}),
    )
    for _ in range(2):
        done = on_each_database.run("scan", policy, "-r", objects, "-o", "json")
        assert done.status == 1, done.stderr

    query = "SELECT name, namespace, message, policy, rule FROM v_findings ORDER BY length(name)"
    names, cut = (LONG, f"rule\ufffd{LONG}"), LONG[: MESSAGE_CHARACTERS - 1] + "…"
    assert on_each_database.rows(query) == [
        ("nul\ufffdname", "nul\ufffdspace", "a\ufffdb", *names),
        (LONG, LONG, cut, *names),
    ]
    assert {each["message"] for each in done.json["results"]} == {"a\ufffdb", cut}
