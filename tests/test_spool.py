"""What is spooled comes back, and nothing readable reaches the disk."""

import random
import tempfile

import pytest

from backscan import spool
from backscan.spool import Spool

BLOCKS = [random.Random(seed).randbytes(seed * 300) for seed in range(8)]


@pytest.fixture
def files(monkeypatch):
    opened, open_file = [], tempfile.TemporaryFile
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 1000)
    monkeypatch.setattr(
        tempfile, "TemporaryFile", lambda **given: opened.append(open_file(**given)) or opened[-1]
    )
    return opened


def test_blocks_past_the_allowance_go_to_an_encrypted_file(files):
    kept = list(map(Spool().keep, BLOCKS))

    assert [read() for read in reversed(kept)] == BLOCKS[::-1]
    (written,) = (each.read() for each in files)
    assert len(written) > sum(map(len, BLOCKS)) - 1000
    # Random bytes do not compress, so only encryption can hide them.
    assert not any(block[100:120] in written for block in BLOCKS[1:])


def test_without_a_temporary_folder_blocks_stay_in_memory(files, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert [read() for read in list(map(Spool().keep, BLOCKS))] == BLOCKS
    assert not files


def test_on_a_full_disk_blocks_stay_in_memory(files, monkeypatch):
    write = spool.os.pwrite
    monkeypatch.setattr(spool.os, "pwrite", lambda file, data, at: write(file, data[:1500], at))
    assert [read() for read in list(map(Spool().keep, BLOCKS))] == BLOCKS
