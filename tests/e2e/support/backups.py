"""Looks into a stopped server's store, and alters it, by way of `waitpoint backup` and `restore`."""

import hashlib
import io
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.hosts import clean_environment

RECORDS_TREE, END = b"\x00", b"\xff"


def run(command: str, file: Path, data: Path) -> None:
    subprocess.run(["waitpoint", command, file, "--data-dir", data], env=clean_environment(), check=True)


def backup_of(data: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        run("backup", Path(folder, "backup"), data)
        return Path(folder, "backup").read_bytes()


def record_ids(data: Path) -> list[str]:
    """A backup is a line, and then frames of a tree's number, a key and a value."""
    backup, found = io.BytesIO(backup_of(data)), []
    backup.readline()
    while (tree := backup.read(1)) != END:
        key, _ = (backup.read(int.from_bytes(backup.read(4))) for _ in range(2))
        if tree == RECORDS_TREE and key.endswith(b"\0#"):
            found.append(key[:-2].decode())
    return found


def overwrite(data: Path, old: bytes, new: bytes) -> None:
    """Changes some bytes of one record, beneath the store's checksums. A backup ends with its own SHA-256."""
    content = backup_of(data)[:-32]
    assert content.count(old) == 1 and len(old) == len(new)
    content = content.replace(old, new)
    shutil.rmtree(data)
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(content + hashlib.sha256(content).digest())
        run("restore", Path(file.name), data)
