"""Hands a fixed file over: as a patch, or in place."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from backscan.errors import InputError
from backscan.fixing.fixes import FileFix
from backscan.fixing.git_patch import git_patch
from backscan.fixing.manifest_file import ManifestFile
from backscan.objects import dig
from backscan.secrets import COPY_ANNOTATIONS, VALUE_FIELDS, is_secret

_SECRET_PATHS = (
    *((name,) for name in VALUE_FIELDS),
    *(("metadata", "annotations", name) for name in COPY_ANNOTATIONS),
)


def patch_of(fix: FileFix) -> bytes:
    """Raises InputError if it would show a Secret's values."""
    source = fix.file.source
    old_secret = _secret_lines(fix.file)
    has_secret = any(is_secret(body) for _, body in fix.file.objects())
    new_secret = _secret_lines(ManifestFile(source, fix.data)) if has_secret else set()
    patch = git_patch(_path_for_git(source.path), fix.file.data, fix.data, old_secret, new_secret)
    if patch is None:
        problem = "is not fixed: its diff would show a Secret's values"
        raise InputError(problem, file=source.name, remedy="use --write")
    return patch


def write_in_place(fix: FileFix) -> None:
    """All of it or nothing, through any symbolic link. Raises InputError."""
    source, temporary = fix.file.source, ""
    try:
        path = source.path.resolve()
        status = path.stat()
        descriptor, temporary = tempfile.mkstemp(prefix=".backscan-", dir=path.parent)
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(fix.data)
            stream.flush()
            # Only root may give a file away, but its group can often be kept.
            for owner in (-1, status.st_uid):
                with suppress(PermissionError):
                    os.fchown(descriptor, owner, status.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
            os.fsync(descriptor)
        if path.read_bytes() != fix.file.data:
            problem = "is not fixed: it has changed since it was read"
            raise InputError(problem, file=source.name, remedy="run the command again")
        Path(temporary).replace(path)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", file=source.name) from None
    finally:
        if temporary:
            Path(temporary).unlink(missing_ok=True)


def _secret_lines(file: ManifestFile) -> set[int]:
    return {
        line
        for address, body in file.objects()
        if is_secret(body)
        for path in _SECRET_PATHS
        if dig(body, *path)
        for line in file.lines_of(address, *path)
    }


def _path_for_git(file: Path) -> str:
    """As `git diff` has it: from the top of its repository, and through no symbolic link."""
    real = file.resolve()
    tops = (folder for folder in real.parents if (folder / ".git").exists())
    top = next(tops, Path.cwd() if real.is_relative_to(Path.cwd()) else Path(real.anchor))
    return real.relative_to(top).as_posix()
