from tests.support.samples import cel_policy


def test_lint_reports_files_and_fields(site):
    site.write("bad.yaml", cel_policy("bad", "1 +"))
    done = site.run("lint", "bad.yaml", "policy.yaml", "-o", "json")
    (problem,) = done.json["problems"]
    assert done.status == 1
    assert (problem["file"], problem["severity"]) == ("bad.yaml", "error")
