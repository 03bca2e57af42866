import io

from tests.support.written_reports import judgement, report, written

FAILING = report("cart", judgement("probes", "fail", "add a\n probe", rule="live", severity="high"))


class Screen(io.BytesIO):
    def isatty(self):
        return True


def test_a_finding_has_its_rule_message_object_and_place():
    text = written("table", [FAILING], notes=("left out: x",), origin=lambda _: ("pod.yaml", 3))
    assert text.splitlines() == [
        "Run 7 on prod",
        "",
        "FAIL  probes/live  (high, 1 object)",
        "      add a probe",
        "        - Pod shop/cart  pod.yaml:3",
        "",
        "Notes",
        "  - left out: x",
        "",
        "1 object: 0 pass, 1 fail, 0 warn, 0 error, 0 skip",
    ]


def test_the_worst_comes_first():
    judgements = [
        judgement("fifth", "warn", severity="critical"),
        judgement("fourth", "fail"),
        judgement("third", "error", severity="low"),
        judgement("second", "fail", severity="low"),
        judgement("first", "fail", severity="critical"),
    ]
    lines = written("table", [report("cart", *judgements)]).splitlines()
    order = [line.split()[1] for line in lines if line[:4].isupper()]
    assert order == ["first", "second", "third", "fourth", "fifth"]


def test_a_large_scan_shows_a_sample_and_true_totals():
    judgements = (judgement("a", "fail"), judgement("b", "fail"))
    text = written("table", (report(f"pod-{number}", *judgements) for number in range(2000)))
    assert text.count("- Pod") == 100
    assert text.count("and 1,950 more") == 2
    assert "2,000 objects: 0 pass, 4,000 fail" in text


def test_it_says_when_nothing_matched():
    assert "no policy matched any object" in written("table", [report("cart")])


def test_the_last_word_on_a_partial_scan_is_what_it_missed():
    lines = written("table", [FAILING], status="partial", gaps=("no secrets",)).splitlines()
    assert "INCOMPLETE" in lines[-2]
    assert lines[-1] == "  - no secrets"


def test_colour_is_for_terminals_that_want_it(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[" in written("table", [FAILING], out=Screen())
    assert "\x1b[" not in written("table", [FAILING])
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[" not in written("table", [FAILING], out=Screen())


def test_control_characters_are_shown_and_not_obeyed():
    text = written("table", [report("a\nb", judgement("p", "fail", "\x1b[2J\u202e"))])
    assert r"\x1b[2J\u202e" in text
    assert r"Pod shop/a\nb" in text
