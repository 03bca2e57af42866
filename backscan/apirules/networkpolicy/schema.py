"""The fields of a networking.k8s.io/v1 NetworkPolicy."""

from backscan.apirules.networkpolicy.decoding import (
    ANYTHING,
    FLAG,
    INT32,
    INT64,
    INT_OR_TEXT,
    TEXT,
    TIME,
    ListOf,
    MapOf,
    Struct,
)

# The list of rules for each direction, and the list of peers in such a rule.
DIRECTIONS = {"ingress": "from", "egress": "to"}

_OWNER_NAMES = ("apiVersion", "kind", "name", "uid")
_OWNER = Struct(
    {**dict.fromkeys(_OWNER_NAMES, TEXT), "controller": FLAG, "blockOwnerDeletion": FLAG},
    always=_OWNER_NAMES,
)
_METADATA = Struct(
    {
        "name": TEXT,
        "generateName": TEXT,
        "namespace": TEXT,
        "selfLink": TEXT,
        "uid": TEXT,
        "resourceVersion": TEXT,
        "generation": INT64,
        "creationTimestamp": TIME,
        "deletionTimestamp": TIME,
        "deletionGracePeriodSeconds": INT64,
        "labels": MapOf(TEXT),
        "annotations": MapOf(TEXT),
        "ownerReferences": ListOf(_OWNER),
        "finalizers": ListOf(TEXT),
        "managedFields": ListOf(ANYTHING),
    }
)
_REQUIREMENT = Struct(
    {"key": TEXT, "operator": TEXT, "values": ListOf(TEXT)}, always=("key", "operator")
)
_SELECTOR = Struct({"matchLabels": MapOf(TEXT), "matchExpressions": ListOf(_REQUIREMENT)})
_PORT = Struct({"protocol": TEXT, "port": INT_OR_TEXT, "endPort": INT32})
_IP_BLOCK = Struct({"cidr": TEXT, "except": ListOf(TEXT)}, always=("cidr",))
_PEER = Struct({"podSelector": _SELECTOR, "namespaceSelector": _SELECTOR, "ipBlock": _IP_BLOCK})
_SPEC = Struct(
    {
        "podSelector": _SELECTOR,
        **{
            direction: ListOf(Struct({"ports": ListOf(_PORT), peers: ListOf(_PEER)}))
            for direction, peers in DIRECTIONS.items()
        },
        "policyTypes": ListOf(TEXT),
    },
    always=("podSelector",),
)
_CONDITION_TEXTS = ("type", "status", "reason", "message")
_CONDITION = Struct(
    {
        **dict.fromkeys(_CONDITION_TEXTS, TEXT),
        "observedGeneration": INT64,
        "lastTransitionTime": TIME,
    },
    always=_CONDITION_TEXTS,
)

POLICY = Struct(
    {"apiVersion": TEXT, "kind": TEXT, "metadata": _METADATA, "spec": _SPEC},
    always=("metadata", "spec"),
)
STATUS = Struct({"conditions": ListOf(_CONDITION)})
POLICY_WITH_STATUS = POLICY._replace(fields=POLICY.fields | {"status": STATUS})
