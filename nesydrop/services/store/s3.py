"""The store on S3, or on any server that speaks it and honours conditional puts."""

import mimetypes
import os
import random
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ParamValidationError

from nesydrop.errors import NesyDropError
from nesydrop.services.outage import ServiceDown
from nesydrop.services.store.base import MANIFEST, THREADS, Entry, Store

RACES = 20
LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class S3Store(Store):
    """The endpoint and credentials come from boto3's own environment variables and files."""

    def __init__(self, location: str) -> None:
        self.bucket, _, prefix = location.removeprefix("s3://").partition("/")
        self.prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._clients: dict[int, Any] = {}

    @property
    def client(self) -> Any:
        """A forked process makes its own, so that it shares no connection."""
        if (process := os.getpid()) not in self._clients:
            retries = {"mode": "standard", "total_max_attempts": int(os.environ.get("AWS_MAX_ATTEMPTS", 5))}
            config = Config(retries=retries, connect_timeout=10)
            self._clients[process] = boto3.Session().client("s3", config=config)
        return self._clients[process]

    def url(self, key: str = "") -> str:
        return f"s3://{self.bucket}/{self.prefix}{key}"

    def read(self, key: str) -> bytes | None:
        return self._get(key)[0]

    def write(self, key: str, content: bytes) -> None:
        with self._plain_errors():
            self._put(key, content)

    def update(self, key: str, change: Callable[[bytes | None], bytes | None]) -> None:
        for race in range(RACES):
            before, tag = self._get(key)
            if (content := change(before)) is None:
                return
            if tag and race % 2:  # Ceph and Spaces refuse a tag in quotes, and other servers one without.
                tag = tag.strip('"')
            with self._plain_errors():
                try:
                    self._put(key, content, **({"IfMatch": tag} if tag else {"IfNoneMatch": "*"}))
                    return
                except ClientError as error:
                    if error.response["Error"]["Code"] not in LOST_RACE:
                        raise
            time.sleep(random.uniform(0, 0.1 * race))
        raise ServiceDown(f"{self.url(key)} kept changing while it was being updated. Try again.")

    def folders(self, prefix: str) -> list[str]:
        found = self._paged("list_objects_v2", "CommonPrefixes", prefix, Delimiter="/")
        return sorted(folder["Prefix"].split("/")[-2] for folder in found)

    def upload(self, folder: Path, prefix: str) -> None:
        def copy(path: Path) -> None:
            self.write(Path(prefix, path.relative_to(folder)).as_posix(), path.read_bytes())

        files = [path for path in folder.rglob("*") if path.is_file()]
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(copy, [path for path in files if path != folder / MANIFEST]))
        if folder / MANIFEST in files:
            copy(folder / MANIFEST)

    def fetch(self, key: str, path: Path) -> None:
        with self._plain_errors():
            self.client.download_file(self.bucket, self.prefix + key, str(path))

    def remove(self, keys: Iterable[str]) -> None:
        def remove_one(key: str) -> None:
            self.client.delete_object(Bucket=self.bucket, Key=self.prefix + key)

        with self._plain_errors(), ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(remove_one, keys))

    def uploads_in_progress(self) -> list[Entry]:
        """Multipart uploads that have begun. A listing does not show them."""
        try:
            found = self._paged("list_multipart_uploads", "Uploads", "")
        except NesyDropError:  # Listing them needs a permission that a reader may lack.
            return []
        dated = (upload for upload in found if "Initiated" in upload)
        return [Entry(upload["Key"].removeprefix(self.prefix), 0, upload["Initiated"]) for upload in dated]

    def _paged(self, operation: str, field: str, prefix: str, **options: str) -> list[dict[str, Any]]:
        folder = self.prefix + f"{prefix.strip('/')}/".lstrip("/")
        with self._plain_errors():
            pages = self.client.get_paginator(operation).paginate(
                Bucket=self.bucket, Prefix=folder, **options
            )
            return [item for page in pages for item in page.get(field, ())]

    def named(self, key: str) -> list[Entry]:
        """The object at `key`, or nothing."""
        with self._plain_errors():
            page = self.client.list_objects_v2(Bucket=self.bucket, Prefix=self.prefix + key, MaxKeys=1)
        return [entry for entry in map(self._entry, page.get("Contents", ())) if entry.key == key]

    def list(self, prefix: str = "") -> list[Entry]:
        found = self._paged("list_objects_v2", "Contents", prefix)
        return sorted(self._entry(item) for item in found if not item["Key"].endswith("/"))

    def _entry(self, item: dict[str, Any]) -> Entry:
        return Entry(item["Key"].removeprefix(self.prefix), item["Size"], item["LastModified"])

    def _get(self, key: str) -> tuple[bytes | None, str | None]:
        with self._plain_errors():
            try:
                found = self.client.get_object(Bucket=self.bucket, Key=self.prefix + key)
            except self.client.exceptions.NoSuchKey:
                return None, None
            return found["Body"].read(), found["ETag"]

    def _put(self, key: str, content: bytes, **condition: str) -> None:
        kind = mimetypes.guess_type(key)[0] or "application/octet-stream"
        self.client.put_object(
            Bucket=self.bucket, Key=self.prefix + key, Body=content, ContentType=kind, **condition
        )

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            status = (
                error.response["ResponseMetadata"]["HTTPStatusCode"] if isinstance(error, ClientError) else 0
            )
            if status in (400, 401, 403, 404) or isinstance(error, NoCredentialsError | ParamValidationError):
                raise NesyDropError(
                    f"{self.url()} cannot be used: {error}. Check the bucket's name and the AWS credentials."
                ) from error
            raise ServiceDown(
                f"S3 did not answer for {self.url()}: {error}. Run again once it is back."
            ) from error
