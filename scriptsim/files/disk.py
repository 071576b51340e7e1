"""Read and write whole files, within limits."""

import io
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path, PurePosixPath

from scriptsim.errors import FileError

SQLITE_HEADER = b"SQLite format 3\0"


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = b"" if path.stat().st_size > limit else file.read(limit + 1)
            if max(len(data), path.stat().st_size) > limit:
                raise FileError(f"{path}: it may be at most {limit // 1_000_000:,} MB. Split it.")
    except OSError as error:
        raise FileError(f"{path}: cannot read it: {error.strerror}.") from error
    return data


def read_text(path: Path, limit: int) -> str:
    return decoded(read_bytes(path, limit), path.name)


def decoded(data: bytes, name: str) -> str:
    """UTF-8, with or without a BOM, and with every kind of line ending made a newline."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise FileError(f"{name}:{line}: this is not UTF-8 text. Save it as UTF-8.") from None


def unzipped(path: Path, patterns: Sequence[str], limit: int) -> Iterator[tuple[str, bytes]]:
    """The members of an archive whose names match. Their stated sizes are checked first, and no more is unpacked."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = ((PurePosixPath(member.filename.casefold()), member) for member in archive.infolist())
            members = [member for name, member in names if any(map(name.match, patterns))]
            if sum(member.file_size for member in members) > limit:
                raise FileError(f"{path.name}: unpacked, it may hold at most {limit // 1_000_000:,} MB of text.")
            for member in sorted(members, key=lambda member: member.filename):
                if member.compress_type not in (
                    zipfile.ZIP_STORED,
                    zipfile.ZIP_DEFLATED,
                ):  # the others unpack unbounded
                    raise FileError(f"{path.name}: it is packed in an unusual way. Unpack it first.")
                with archive.open(member) as file:
                    yield member.filename, file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise FileError(f"{path.name}: this archive is damaged, cut short or locked: {error}.") from None


def write_file(name: str | PathLike[str], contents: bytes | memoryview) -> None:
    """Write it whole or not at all, so that a full disk leaves any earlier file as it was."""
    path = Path(name)
    try:
        exists = path.exists()
        if exists and not path.is_file():  # a pipe or a device
            path.write_bytes(contents)
            return
        if exists:
            with path.open("r+b") as existing:
                if existing.read(len(SQLITE_HEADER)) == SQLITE_HEADER:
                    raise FileError(f"{path} is a database, and this would overwrite it. Name another file.")
        with tempfile.TemporaryDirectory(prefix=".scriptsim-", dir=(target := path.resolve()).parent) as folder:
            (draft := Path(folder, target.name)).write_bytes(contents)
            if exists:
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}.") from error
