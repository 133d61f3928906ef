"""An S3 server on loopback, and an environment in which no other can be reached."""

import logging
import os
import socket
import socketserver
import threading
import uuid
from contextlib import suppress

import boto3
import pytest
from moto.server import ThreadedMotoServer

SECRET = "made-up-secret-4471"


@pytest.fixture(scope="package")
def s3_server():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield server.get_host_and_port()
    server.stop()


@pytest.fixture(scope="package", autouse=True)
def s3_environment(s3_server):
    """Workers inherit it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": "http://{}:{}".format(*s3_server),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "made-up-key",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_MAX_ATTEMPTS": "1",
            "no_proxy": "*",
        }.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="package")
def s3(s3_environment):
    return boto3.Session().client("s3")


class Bucket:
    def __init__(self, client):
        self.client, self.name = client, f"b{uuid.uuid4().hex[:10]}"
        self.url = f"s3://{self.name}"
        client.create_bucket(Bucket=self.name)

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)
        return f"{self.url}/{key}"

    def move(self, folder, prefix):
        """Leaves nothing of the folder on disk."""
        for path in sorted(folder.rglob("*"), reverse=True):
            if path.is_dir():
                path.rmdir()
            else:
                self.put(f"{prefix}/{path.relative_to(folder).as_posix()}", path.read_bytes())
                path.unlink()
        folder.rmdir()
        return f"{self.url}/{prefix}"


@pytest.fixture
def bucket(s3):
    return Bucket(s3)


class Proxy(socketserver.ThreadingTCPServer):
    """Counts connections and bytes. `meddle(request)` may give an answer of its own, or "cut"."""

    daemon_threads = True

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream, self.connections, self.sent = upstream, 0, 0
        self.meddle = lambda request: None
        self.url = "http://{}:{}".format(*self.server_address)


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        proxy = self.server
        proxy.connections += 1
        request = self.request.recv(1 << 16)
        if not isinstance(answer := (meddling := proxy.meddle(request)), bytes):
            with socket.create_connection(proxy.upstream) as server:
                server.sendall(request)
                answer = b"".join(iter(lambda: server.recv(1 << 20), b""))
        if request.startswith(b"HEAD"):
            answer = b"".join(answer.partition(b"\r\n\r\n")[:2])
        proxy.sent += len(answer)
        with suppress(OSError):
            self.request.sendall(answer[:-100] if meddling == "cut" else answer)


@pytest.fixture
def proxy(s3_server, s3, monkeypatch):
    """It stands between leakcheck and the server. `bucket` goes round it."""
    with Proxy(s3_server) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        yield server
        server.shutdown()
