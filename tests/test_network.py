import pytest
from urllib3.util import parse_url

from backscan.network import environment_proxy


@pytest.fixture
def proxy_for(monkeypatch):
    def chosen(url, **variables):
        monkeypatch.setattr("os.environ", variables)
        proxy = environment_proxy(parse_url(url))
        return proxy and proxy.url

    return chosen


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"HTTPS_PROXY": "gate:3128"}, "http://gate:3128"),
        ({"HTTPS_PROXY": "https://upper", "https_proxy": "lower"}, "https://upper"),
        ({"HTTPS_PROXY": "", "https_proxy": "lower"}, "http://lower"),
        ({"HTTP_PROXY": "gate", "ALL_PROXY": "socks5://gate"}, None),
    ],
)
def test_the_proxy_is_the_one_for_the_scheme(proxy_for, variables, expected):
    assert proxy_for("https://api.corp.example", **variables) == expected


@pytest.mark.parametrize(
    ("host", "exempting", "other"),
    [
        (
            "API.corp.example",
            ["*", "*.corp.example", ".Corp.example", "corp.example", "a, api.corp.example:443"],
            ["", ",", "orp.example", "*.api.corp.example", ".api.corp.example", "corp.example:80"],
        ),
        ("10.1.2.3:6443", ["10.0.0.0/8", "10.1.2.3", "10.1.2.3:6443"], ["2.3", "10.1.2.3:443"]),
        ("[fd00::443]", ["fd00::/8", "fd00::443", "[fd00::443]:443"], ["10.0.0.0/8", "fd00::1"]),
    ],
)
def test_no_proxy_exempts_hosts_as_in_go(proxy_for, host, exempting, other):
    url = f"https://{host}"
    direct = [
        each for each in exempting + other if not proxy_for(url, HTTPS_PROXY="gate", NO_PROXY=each)
    ]
    assert direct == exempting
