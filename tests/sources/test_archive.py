import contextlib
import gzip
import io
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipkg.base.errors import PipkgError
from pipkg.package.tree import escape_reason
from pipkg.sources.archive import read_archive
from tests.support.builders import package, tarball


def archive(*members, format=tarfile.PAX_FORMAT):
    """Members are (name, content) or (name, type, link target)."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as tar:
        for name, *rest in members:
            member, content = tarfile.TarInfo(name), b""
            if len(rest) == 2:
                member.type, member.linkname = rest
            else:
                content, member.size, member.mode = rest[0], len(rest[0]), 0
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def read(data):
    return read_archive(io.BytesIO(data), "x.tgz")


def contents(tree):
    return {path: file.read() for path, file in tree.files.items()}


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT])
@pytest.mark.parametrize(
    "top", ["package/", "node v12/", "./", "./package/", "package//./", "package\\"]
)
def test_tarballs_as_they_occur(format, top):
    long = "d" * 90 + "/" + "文" * 20
    data = archive(
        (top, tarfile.DIRTYPE, ""),
        ("stray", b"outside any folder"),
        (top + "a", b"first"),
        (top + "a", b"last"),
        (top + "copy", tarfile.LNKTYPE, top + "a"),
        (top + long, b"long"),
        format=format,
    )
    unterminated = data.rstrip(b"\0").ljust(len(data.rstrip(b"\0")) // 512 * 512 + 512, b"\0")
    for packed in (data, gzip.compress(data) + b"trailing", gzip.compress(unterminated)):
        tree = read(packed)
        assert (contents(tree), tree.unsafe) == ({"a": b"last", "copy": b"last", long: b"long"}, {})


@pytest.mark.parametrize(
    "member",
    [
        ("package/../../x", b""),
        ("../x", b""),
        ("/etc/x", b""),
        ("C:/x", b""),
        ("package/a\\..\\..\\x", b""),
        ("package/" + "n" * 256, b""),
        ("package/" + "d/" * 70 + "x", b""),
        ("package/\udcff", b""),
        ("package/null", tarfile.CHRTYPE, ""),
        ("package/pipe", tarfile.FIFOTYPE, ""),
        ("package/passwd", tarfile.LNKTYPE, "/etc/passwd"),
    ],
    ids=range(11),
)
def test_an_unsafe_member_never_becomes_a_file(member):
    tree = read(archive(member))
    assert (tree.files, len(tree.unsafe)) == ({}, 1)


def test_a_file_behind_a_link_cannot_be_waived_in(box):
    link, through = ("package/out", tarfile.SYMTYPE, str(box.tmp)), ("package/out/x", b"")
    (box.root / "x.tar").write_bytes(
        archive(("package/index.ts", b"export default () => {}"), link, through)
    )
    assert (
        "unsafe-path" in box.pipkg("install", box.root / "x.tar", "--allow", "symlink", code=1).err
    )
    assert list(box.tmp.iterdir()) == []


@pytest.mark.parametrize(
    "data",
    [b"", b"<html>", gzip.compress(b"text" * 200), tarball(package("x"))[:150]],
    ids=range(4),
)
def test_what_is_no_tarball_is_named(data):
    with pytest.raises(PipkgError, match="not a readable tarball"):
        read(data)


SAMPLE = archive(
    ("package/a", b"x" * 600),
    ("package/" + "é" * 80, b""),
    ("package/l", tarfile.LNKTYPE, "package/a"),
)


@given(
    st.lists(st.tuples(st.integers(0, 3600), st.sampled_from(b"\0\x80\xff./079xgLKS ")), max_size=6)
)
def test_a_damaged_archive_is_refused_or_gives_a_sound_tree(changes):
    data = bytearray(SAMPLE)
    for position, byte in changes:
        data[position] = byte
        # Mend the checksum, so that the damage reaches the code behind it.
        start = position // 512 * 512
        if data[start + 257 : start + 262] == b"ustar":
            data[start + 148 : start + 156] = b" " * 8
            data[start + 148 : start + 155] = b"%06o\0" % sum(data[start : start + 512])
    with contextlib.suppress(PipkgError):
        tree = read(bytes(data))
        assert not any(map(escape_reason, tree.files))
        assert not tree.whole or all(len(f.read()) == f.size for f in tree.files.values())
