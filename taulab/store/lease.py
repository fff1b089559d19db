"""A run's write lock in object storage: an object that its holder keeps renewing, with conditional writes."""

import json
import os
import secrets
import socket
import tempfile
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any, Self

from botocore.exceptions import BotoCoreError, ClientError
from filelock import FileLock, Timeout

from taulab.core.digest import digest
from taulab.core.errors import InputError
from taulab.store.files import busy

EXPIRY_SECONDS = 120
RENEWAL_SECONDS = 15


def status_of(error: ClientError) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))


def _witness(token: str) -> FileLock:
    """A local lock held as long as the lease. Finding it free proves the holder dead, with no wait for expiry."""
    return FileLock(Path(tempfile.gettempdir()) / f"taulab-lease-{digest(token)}", thread_local=False)


class Lease:
    def __init__(self, client: Any, address: dict[str, str], run: str) -> None:
        self._client, self._address, self._run = client, address, run
        self._token = secrets.token_hex(16)
        self._witness = _witness(self._token)
        self._renewed_at = 0.0
        self._mutex = threading.Lock()
        self._ended = threading.Event()
        self._renewer = threading.Thread(target=self._keep_renewing, daemon=True)

    def __enter__(self) -> Self:
        self._witness.acquire()
        try:
            self._take()
        except BaseException:
            self._drop_witness()
            raise
        self._renewer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        self._renewer.join()
        with suppress(BotoCoreError, ClientError, InputError):  # It expires by itself.
            self._renew()
            self._client.delete_object(**self._address)
        self._drop_witness()

    def check(self) -> None:
        # Wall time, since the monotonic clock stands still while a laptop sleeps.
        if time.time() - self._renewed_at > 2 * RENEWAL_SECONDS:
            self._renew()

    def _take(self) -> None:
        found = self._current()
        if found and found["age"] < EXPIRY_SECONDS and not _is_dead(found["token"]):
            raise busy(self._run, f"{found['holder']} (if it was killed, its lock lapses within {EXPIRY_SECONDS} s)")
        if not self._put({"IfMatch": found["etag"]} if found else {"IfNoneMatch": "*"}):
            raise busy(self._run)

    def _renew(self) -> None:
        with self._mutex:
            found = self._current()
            if not (found and found["token"] == self._token and self._put({"IfMatch": found["etag"]})):
                self._renewed_at = 0
                raise InputError(f"another process has taken over the run {self._run!r}, so this one has stopped")

    def _keep_renewing(self) -> None:
        while not self._ended.wait(RENEWAL_SECONDS):
            with suppress(BotoCoreError, ClientError, InputError):  # `check` raises it in the writer's thread.
                self._renew()

    def _put(self, condition: dict[str, str]) -> bool:
        now = time.time()
        body = {"token": self._token, "holder": f"process {os.getpid()} on {socket.gethostname()}", "at": now}
        try:
            self._client.put_object(**self._address, **condition, Body=json.dumps(body).encode())
        except ClientError as error:
            if status_of(error) not in (404, 409, 412):
                raise
            # A request that the library repeated is refused because its first try went through.
            if (self._current() or {}).get("token") != self._token:
                return False
        self._renewed_at = now
        return True

    def _current(self) -> dict[str, Any] | None:
        try:
            found = self._client.get_object(**self._address)
        except self._client.exceptions.NoSuchKey:
            return None
        # Both times are the server's, so that no two machines' clocks are compared.
        age = parsedate_to_datetime(found["ResponseMetadata"]["HTTPHeaders"]["date"]) - found["LastModified"]
        # A run that was copied from a folder brings an empty lock file, which nobody holds.
        body = json.loads(found["Body"].read() or "null")
        return {
            **(body or {"token": ""}),
            "etag": found["ETag"],
            "age": age.total_seconds() if body else EXPIRY_SECONDS,
        }

    def _drop_witness(self) -> None:
        self._witness.release()
        Path(self._witness.lock_file).unlink(missing_ok=True)


def _is_dead(token: str) -> bool:
    witness = _witness(token)
    if not Path(witness.lock_file).exists():
        return False
    try:
        with witness.acquire(blocking=False):
            Path(witness.lock_file).unlink(missing_ok=True)
            return True
    except (Timeout, OSError):
        return False
