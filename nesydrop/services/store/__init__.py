"""The object store: everything that lasts, on a folder or on S3."""

from pathlib import Path

from nesydrop.errors import NesyDropError
from nesydrop.services.store.base import MANIFEST, THREADS, Entry, Record, Store, encode_record
from nesydrop.services.store.folder import FolderStore

__all__ = ["MANIFEST", "THREADS", "Entry", "Record", "Store", "encode_record", "open_store", "s3"]


def open_store(location: str, base: Path = Path()) -> Store:
    """`location` is s3://bucket/prefix, or a folder relative to `base`."""
    if location.startswith("s3://"):
        from nesydrop.services.store.s3 import S3Store

        return S3Store(location)
    if "://" in location:
        raise NesyDropError(f"Expected a folder or s3://bucket/prefix, got {location}.")
    return FolderStore((base / Path(location).expanduser()).absolute())
