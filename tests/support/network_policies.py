"""Seeded NetworkPolicies that are mostly valid, with faults of every kind mixed in."""

import random

# Each pair is the values that the server takes and the values that it refuses.
KEYS = (
    ["app", "example.com/tier", "a_B.c", "k" * 63],
    ["", "a b", "/a", "a/", "a/b/c", "Ex.com/a", "k" * 64, "p" * 254 + "/a", "app\n"],
)
VALUES = ["shop", "", "1.2_x", None], ["shop*", "-a", "v" * 64, "é" * 32, 'a"\t\x01\u00a0']
PORTS = (
    [1, 80, 443, 65535, "web", "a-1", "p" * 15],
    [0, -1, 65536, "", "80", "Web", "-a", "a--b", "p" * 16, True, 2**31, 1.5],
)
OCTETS = ["0", "0", "0", "1", "128", "00", "010"], ["256", "", "a", "-1"]
GROUPS = ["0", "0", "0", "1", "db8", "DB8", "0db8", "00db8", "ffff"], ["10000", "g", ""]
TIME = "2030-01-31T00:00:00Z"


def network_policy(spec=None, **metadata):
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": "web"} | metadata,
        "spec": spec or {},
    }


class Generator:
    def __init__(self, seed, fault_rate):
        self._random = random.Random(seed)
        self._fault_rate = fault_rate

    def policy(self, **metadata):
        return network_policy(self.spec(), **self.metadata() | metadata)

    def metadata(self):
        return {"name": self._pick(["web", "a.b-1"], ["", "Web", "a_b", "n" * 254])} | self._some(
            0.25,
            labels=self._labels,
            annotations=lambda: {self._pick(["Example.com/Note"], KEYS[1]): "any text"},
            finalizers=lambda: self._list(
                lambda: self._pick(["example.com/hold", "orphan"], ["hold", "a b"])
            ),
            generation=lambda: 7,
        )

    def spec(self):
        return self._some(
            0.6,
            podSelector=self._selector,
            ingress=lambda: self._list(lambda: self._rule("from")),
            egress=lambda: self._list(lambda: self._rule("to")),
            policyTypes=lambda: self._list(
                lambda: self._pick(["Ingress", "Egress"], ["egress", ""]), self._pick([2], [4])
            ),
        )

    def conditions(self):
        return self._list(
            lambda: {
                "type": self._pick(["Accepted", "Enforced", "example.com/Ready"], KEYS[1]),
                "status": self._pick(["True", "False", "Unknown"], ["true", ""]),
                "reason": self._pick(["Applied", "A,b:c_"], ["", "1st", "a b", "r" * 1025]),
                "message": self._pick(["", "fine"], ["m" * 32769]),
                "observedGeneration": self._pick([None, 0, 3], [-1]),
                "lastTransitionTime": self._pick([TIME], [None]),
            }
        )

    def block(self):
        make = self._random.choice([self._ipv4, self._ipv6, self._mapped])
        narrower = self._random.choice([make, make, make, self._ipv4, self._mapped])
        return {"cidr": make(0, 8)} | self._some(
            0.5, **{"except": lambda: self._list(lambda: narrower(8, 32))}
        )

    def _rule(self, peers):
        return self._some(
            0.7, ports=lambda: self._list(self._port), **{peers: lambda: self._list(self._peer)}
        )

    def _port(self):
        port = self._some(
            0.7,
            port=lambda: self._pick(*PORTS),
            protocol=lambda: self._pick(["TCP", "UDP", "SCTP", None], ["tcp", ""]),
        )
        is_numeric = isinstance(port.get("port"), int)
        return port | {"endPort": self._pick([None, 65535 if is_numeric else None], [0, 79, 65536])}

    def _peer(self):
        makers = dict.fromkeys(["podSelector", "namespaceSelector"], self._selector)
        makers["ipBlock"] = self.block
        good = [["podSelector"], ["podSelector", "namespaceSelector"], ["ipBlock"]]
        return {name: makers[name]() for name in self._pick(good, [[], list(makers)])}

    def _selector(self):
        return self._some(
            0.5, matchLabels=self._labels, matchExpressions=lambda: self._list(self._requirement)
        )

    def _labels(self):
        return dict(self._list(lambda: (self._pick(*KEYS), self._pick(*VALUES))))

    def _requirement(self):
        operator, count = self._pick(
            [("In", 1), ("NotIn", 2), ("Exists", 0), ("DoesNotExist", 0)],
            [("In", 0), ("Exists", 1), ("Gt", 1), (None, 0)],
        )
        values = [self._pick(*VALUES) for _ in range(count)]
        return {"key": self._pick(*KEYS), "operator": operator, "values": values}

    def _ipv4(self, shortest, longest):
        return self._dotted() + self._length(shortest, longest)

    def _mapped(self, shortest, longest):
        return f"::ffff:{self._dotted()}{self._length(94 + shortest, 96 + longest)}"

    def _ipv6(self, shortest, longest):
        head = ["2001", *self._list(lambda: self._pick(*GROUPS), 3)]
        tail = self._list(lambda: self._pick(*GROUPS), self._pick([3], [8]))
        return f"{':'.join(head)}::{':'.join(tail)}{self._length(2 * shortest, 4 * longest)}"

    def _dotted(self):
        return ".".join(["10", *(self._pick(*OCTETS) for _ in range(self._pick([3], [2, 4])))])

    def _length(self, shortest, longest):
        length = self._random.choice([shortest, longest, self._random.randint(shortest, longest)])
        good = [f"/{length}"] * 5 + [f"/0{length}"]
        return self._pick(good, ["", "/", "/129", "/+8", "%eth0/8", "/8 "])

    def _some(self, chance, **makers):
        fields = {name: make() for name, make in makers.items() if self._random.random() < chance}
        return fields | self._pick([{}], [{}, {}, {"misspelt": 1}])

    def _list(self, make, longest=2):
        return [make() for _ in range(self._random.randint(0, longest))]

    def _pick(self, good, bad):
        return self._random.choice(bad if self._random.random() < self._fault_rate else good)
