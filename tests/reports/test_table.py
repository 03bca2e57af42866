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
        "Pod shop/cart  pod.yaml:3",
        "  high      probes/live",
        "            add a probe",
        "",
        "Notes",
        "  - left out: x",
        "",
        "1 problem in 1 workload: 1 high",
        "1 object: 0 pass, 1 fail, 0 warn, 0 error, 0 skip",
    ]


def test_a_large_scan_fits_two_screens_with_the_worst_first_and_true_totals():
    rules = [judgement(f"rule-{n}", "fail", "mend it " * 50, severity="low") for n in range(25)]
    reports = [report(f"pod-{number}", *rules) for number in range(280)]
    reports[200] = report("root", judgement("privileged", "error", severity="critical"))
    lines = written("table", reports, notes=("left out",) * 100).splitlines()
    assert len(lines) < 75
    assert lines[2:4] == ["Pod shop/root", "  critical  privileged  ERROR"]
    assert "… and 275 more workloads." in lines
    assert lines[-2] == "6,976 problems in 280 workloads: 1 critical, 6,975 low"
    assert written("wide", reports).count("rule-24") == 279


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
