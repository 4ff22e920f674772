"""A recording that was packed, padded or never fetched is read, or refused with the true cause."""

import bz2
import gzip
import io
import lzma
import tarfile

import pytest
from support import chrome
from support.host import error, value

TRACE = chrome.trace([chrome.kernel("k", 10, 9)]).encode()


def tar(form):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=form) as archive:
        member = tarfile.TarInfo("trace.json")
        member.size = len(TRACE)
        archive.addfile(member, io.BytesIO(TRACE))
    return packed.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(TRACE) + bytes(1),
        gzip.compress(TRACE) + bytes(200_000),
        gzip.compress(TRACE[:40]) + bytes(512) + gzip.compress(TRACE[40:]),
        TRACE + bytes(512),
    ],
)
def test_zeros_after_the_data(db, tmp_path, content):
    (tmp_path / "trace").write_bytes(content)
    assert value(db, "SELECT total_ns FROM kernel_stats(?)", str(tmp_path / "trace")) == 9


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(TRACE) + b"\0\0junk", "damaged"),
        (gzip.compress(TRACE)[:-12] + bytes(512), "gzip data"),
        (bz2.compress(TRACE, 1), "bunzip2"),
        (lzma.compress(TRACE), "unxz"),
        (tar(tarfile.GNU_FORMAT), "tar -xf"),
        (gzip.compress(tar(tarfile.PAX_FORMAT)), "tar -xf"),
        (gzip.compress(gzip.compress(TRACE)), "unpack it first"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
        (b"\n\n<!DOCTYPE html>\n<html>", "fetch the raw file"),
        (b"\x89HDF\r\n\x1a\n", "--type sqlite"),
    ],
)
@pytest.mark.parametrize("name", ["t.json.gz", "t.sqlite"])
def test_the_refusal_names_the_cause(db, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    for table in ("kernel_stats", "kstats_answer"):
        assert cause in error(db, f"SELECT * FROM {table}(?)", str(tmp_path / name))


def test_a_trace_from_a_pipe(db):
    assert "save it to a file" in error(db, "SELECT * FROM kstats_answer(?)", TRACE)
