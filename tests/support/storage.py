"""Places to keep a store: a real S3 server on loopback, and a folder with a size limit."""

import errno
import json
import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

BUCKET = "episodes"
_PORTS = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def s3_server(folder):
    """Run SeaweedFS, and give the environment that points the AWS library at it and at nothing else."""
    key = {"accessKey": "test-id", "secretKey": "test-secret"}
    identity = {"name": "test", "credentials": [key], "actions": ["Admin", "Read", "List", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = dict(zip(_PORTS, free_ports(len(_PORTS)), strict=True))
    command = ["weed", "server", "-s3", f"-dir={folder}", f"-s3.config={folder / 's3.json'}", "-s3.port.iceberg=0"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"]
    command += [f"-{part}.localSocket={folder / part}" for part in ("filer", "s3")]
    command += [f"{flag}={port}" for flag, port in ports.items()]
    url = f"http://127.0.0.1:{ports['-s3.port']}"
    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
        try:
            _make_bucket(url, key)
            yield {
                "AWS_ENDPOINT_URL": url,
                "AWS_ENDPOINT_URL_S3": url,
                "AWS_ACCESS_KEY_ID": key["accessKey"],
                "AWS_SECRET_ACCESS_KEY": key["secretKey"],
                "AWS_DEFAULT_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
                "NO_PROXY": "127.0.0.1",
                "no_proxy": "127.0.0.1",
            }
        finally:
            server.kill()


def _make_bucket(url, key):
    config = Config(retries={"total_max_attempts": 1}, proxies={})
    keys = {"aws_access_key_id": key["accessKey"], "aws_secret_access_key": key["secretKey"]}
    client = boto3.client("s3", endpoint_url=url, region_name="us-east-1", config=config, **keys)
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket=BUCKET)
        with suppress(BotoCoreError, ClientError):
            return client.put_object(Bucket=BUCKET, Key="ready", Body=b"yes")
        time.sleep(0.25)
    raise TimeoutError("the S3 server did not start")


def size_of(folder):
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size * path.is_file()
    return total


def limit_disk(monkeypatch, folder, size):
    """Fail as a full disk does, at the sync, whenever the folder has outgrown `size` bytes."""
    sync = os.fsync

    def limited(descriptor):
        if size_of(folder) > size:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", limited)
