from copy import deepcopy
from datetime import UTC, datetime, timedelta, timezone

import pytest

from backscan.apirules.strategy import (
    FieldProblem,
    InvalidError,
    Strategy,
    create,
    set_condition,
    update,
    update_status,
)
from backscan.errors import ConflictError, NotFoundError


class QueueStrategy(Strategy):
    def with_defaults(self, sent):
        return sent | {"spec": {"size": 1} | sent.get("spec", {})}

    def validate(self, new):
        for name, value in new["spec"].items():
            if value < 0:
                yield FieldProblem(f"spec.{name}", "must not be negative")

    def validate_status_update(self, stored, new):
        if "depth" not in new.get("status", {"depth": 0}):
            yield FieldProblem("status.depth", "is required")

    def warnings(self, sent):
        if "spec" not in sent:
            yield FieldProblem("spec", "is empty")


QUEUES = QueueStrategy()


def queue(metadata=None, **fields):
    return {"kind": "Queue", "metadata": {"name": "mail"} | (metadata or {})} | fields


@pytest.fixture
def stored():
    created = create(QUEUES, queue({"uid": "u1", "creationTimestamp": "2024-01-01T00:00:00Z"}))
    return update_status(QUEUES, created.object, queue(status={"depth": 3})).object


def test_create_clears_the_status_and_starts_at_generation_one():
    written = create(QUEUES, queue({"generation": 7, "resourceVersion": "40"}, status={"depth": 9}))
    assert written.object == queue({"generation": 1, "resourceVersion": "1"}, spec={"size": 1})
    assert written.warnings == (FieldProblem("spec", "is empty"),)
    assert written.changed


@pytest.mark.parametrize(
    ("new", "generation", "version"),
    [
        pytest.param(queue(spec={"size": 1}), 1, "2", id="identical"),
        pytest.param(queue(), 1, "2", id="defaults-left-out"),
        pytest.param(queue(status={"depth": 0}), 1, "2", id="status-only"),
        pytest.param(queue({"generation": 9}), 1, "2", id="generation-sent"),
        pytest.param(queue({"labels": {"team": "red"}}), 1, "3", id="labels-only"),
        pytest.param(queue(spec={"size": 2}), 2, "3", id="spec-changed"),
        pytest.param(queue(spec={"size": True}), 2, "3", id="true-is-not-one"),
        pytest.param(queue(rules=[]), 2, "3", id="content-outside-spec"),
        pytest.param(queue({"resourceVersion": "2"}, spec={"size": 2}), 2, "3", id="fresh-version"),
    ],
)
def test_update_keeps_the_status_and_counts_changes_of_spec(stored, new, generation, version):
    inputs = deepcopy((stored, new))
    written = update(QUEUES, stored, new)
    metadata = written.object["metadata"]
    assert (metadata["generation"], metadata["resourceVersion"]) == (generation, version)
    assert (metadata["uid"], metadata["creationTimestamp"]) == ("u1", "2024-01-01T00:00:00Z")
    assert written.object["status"] == {"depth": 3}
    assert written.changed is (version != "2")
    assert (stored, new) == inputs


def test_a_status_update_touches_nothing_else(stored):
    new = queue({"labels": {"team": "red"}}, spec={"size": -5}, status={"depth": 4})
    assert update_status(QUEUES, stored, new).object == stored | {
        "metadata": stored["metadata"] | {"resourceVersion": "3"},
        "status": {"depth": 4},
    }


def test_the_same_status_is_not_written_again(stored):
    assert not update_status(QUEUES, stored, queue(status={"depth": 3})).changed


@pytest.mark.parametrize("write", [update, update_status])
def test_an_update_never_creates(write):
    with pytest.raises(NotFoundError, match="Queue 'mail' does not exist"):
        write(QUEUES, None, queue())


@pytest.mark.parametrize("write", [update, update_status])
def test_a_stale_version_is_a_conflict(write, stored):
    with pytest.raises(ConflictError, match="at resourceVersion 2, not 1"):
        write(QUEUES, stored, queue({"resourceVersion": "1"}))


def test_an_invalid_write_names_every_field(stored):
    new = queue(spec={"size": -1, "delay": -1})
    expected = "^spec.size: must not be negative; spec.delay: must not be negative$"
    with pytest.raises(InvalidError, match=expected):
        create(QUEUES, new)
    with pytest.raises(InvalidError, match=expected):
        update(QUEUES, stored, new)
    with pytest.raises(InvalidError, match=r"^status\.depth: is required"):
        update_status(QUEUES, stored, queue(status={}))


def test_metadata_must_be_a_mapping():
    with pytest.raises(InvalidError, match="metadata: must be a mapping"):
        create(Strategy(), {"metadata": ["mail"]})


@pytest.mark.parametrize(
    ("status", "since"),
    [
        pytest.param("True", "2024-01-01T00:00:00Z", id="new-message-only"),
        pytest.param("False", "2024-06-01T10:00:00Z", id="flipped"),
    ],
)
def test_a_condition_keeps_its_place_and_its_time_moves_only_on_a_flip(status, since):
    january = datetime(2024, 1, 1, tzinfo=UTC)
    june = datetime(2024, 6, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    conditions = set_condition([], {"type": "Compiled", "status": "True"}, january)
    conditions = set_condition(conditions, {"type": "Granted", "status": "True"}, january)
    condition = {"type": "Compiled", "status": status, "message": "looked again"}
    assert set_condition(conditions, condition, june) == [
        condition | {"lastTransitionTime": since},
        conditions[1],
    ]
