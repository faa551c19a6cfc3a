"""The published OULAD (Kuzilek, Hlosta and Zdrahal, 2017; CC BY 4.0), and its download."""

import hashlib
import shutil
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from nesydrop.errors import NesyDropError
from nesydrop.progress import with_progress
from nesydrop.settings import TableSettings
from nesydrop.tables.read.files import Unpacker

URL = "https://ndownloader.figshare.com/files/8606371"
CHECKSUMS = {
    "courses.csv": "4f16eee7454b15e109b0a21a0e43be820e6846ed6f9301bb7feb5ab5ad737a75",
    "assessments.csv": "8cc738fb88ad760571d6f2a23059bfee0ffcae3bcd830514c9cbd5c6d5a046f1",
    "vle.csv": "d1b28303dea802ad87b4484e1196e878e06824850b9a4fe8aa34693439fe87e9",
    "studentInfo.csv": "7e6f3e474a5eee00639d2a414a6c7e928745823c2d2c2563ca1780145f99b0d6",
    "studentRegistration.csv": "0d32676285372aaf2e7a80304e5b274b4fba24313e2ca4c04317225e1ec90170",
    "studentAssessment.csv": "fd5320786328d05af841ee7dd4b5871b9dada3b9fe9d6a3642b2f42635510a6e",
    "studentVle.csv": "52668253d876c5becbcb72185977152700cecab2942aca807fecc3dd54b937f0",
}
"""SHA-256 of each file. The files are checked and not the zip, so a mirror may have packed them again."""
_CHUNK, _MOST_CHUNKS = 1 << 20, 500


def download(out: Path, url: str = URL, checksums: Mapping[str, str] = CHECKSUMS) -> None:
    """Write the seven CSV files, all verified or none. Files that are already right are not fetched again."""
    present = [name for name in checksums if (out / name).exists()]
    if others := [name for name in present if _sha256(out / name) != checksums[name]]:
        raise NesyDropError(f"{out} already has a different {', '.join(others)}. Choose another folder.")
    if len(present) == len(checksums):
        return
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".download-", dir=out) as scratch:
        archive = Path(scratch, "archive.zip")
        _fetch(url, archive)
        unpacker = Unpacker(Path(scratch), TableSettings(max_unpacked_gigabytes=1))
        members = unpacker.members(archive, url, lambda name: PurePosixPath(name).name in checksums)
        files = {PurePosixPath(name).name: path for name, path in members.items() if path}
        if wrong := [
            name for name in checksums if name not in files or _sha256(files[name]) != checksums[name]
        ]:
            raise NesyDropError(
                f"{url} is not the published OULAD: {', '.join(wrong)} is missing or has the wrong checksum. "
                "Nothing was kept. Try again, or give a mirror with --url."
            )
        for name, path in files.items():
            shutil.move(path, out / name)


def _fetch(url: str, target: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=60) as response, target.open("wb") as file:
            size = int(response.headers.get("Content-Length") or _CHUNK * _MOST_CHUNKS)
            for _ in with_progress(range(min(size // _CHUNK + 1, _MOST_CHUNKS)), "Downloading OULAD"):
                file.write(response.read(_CHUNK))
    except (OSError, ValueError, HTTPException) as error:
        raise NesyDropError(
            f"{url} could not be fetched: {error}. Give a mirror with --url, or fetch anonymisedData.zip "
            "another way: the zip itself is a drop."
        ) from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
