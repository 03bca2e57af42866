"""These tests install and remove CRDs, and count all reports, so they have their own API server."""

import pytest

from scripts.servers.control_plane import ControlPlane


@pytest.fixture(scope="module")
def control_plane(binaries):
    with ControlPlane(binaries) as server:
        yield server
