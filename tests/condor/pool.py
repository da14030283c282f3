"""Stand-ins for a site: a web service on loopback, a synthetic history, and a terminal."""

import getpass
import json
import os
import select
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

ME = getpass.getuser()
SUBMIT_FILE = "executable = /bin/true\nrequest_cpus = 4\nrequest_memory = 16GB\nqueue 2\n"


def reply(start, signals, **more):
    times = [int(start) + 900 * step for step in range(len(signals))]
    shares = [signal if signal is None else 40.0 + 20 * signal for signal in signals]
    return json.dumps({"unix_seconds": times, "share": shares, "signal": signals, **more}).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service = self.server
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        service.requests.append((self.command, self.path, self.headers.get("Content-Type"), sent))
        if service.fault == "silence":
            service.over.wait()
            return
        self.send_response(service.status)
        self.send_header("Content-Length", len(service.body))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        with suppress(OSError):
            while service.fault == "trickle" and not service.over.wait(0.05):
                self.wfile.write(b" ")
            self.wfile.write(service.body[:40] if service.fault == "cut" else service.body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def web_service(monkeypatch, folder):
    """The mock is the default address, and the proxy for all others, so no request can leave loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as service:
        service.requests, service.status, service.body, service.fault = [], 200, b"", None
        service.over, service.url = threading.Event(), f"http://127.0.0.1:{service.server_port}"
        for name in [
            name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("CARBONPLUG_")
        ]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("CARBONPLUG_SIGNAL_URL", f"{service.url}/signal")
        monkeypatch.setenv("http_proxy", service.url)
        monkeypatch.setenv("https_proxy", service.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
        threading.Thread(target=service.serve_forever, args=(0.01,)).start()
        try:
            yield service
        finally:
            service.over.set()
            service.shutdown()


def configure(monkeypatch, folder):
    """Make a configuration with no collector and no schedd the only one that HTCondor sees."""
    for name in [name for name in os.environ if name.upper().startswith("_CONDOR_")]:
        monkeypatch.delenv(name)
    path = folder / "condor_config"
    path.write_text(
        f"LOCAL_DIR = {folder}\nHISTORY = {folder}/history\nLOCAL_CONFIG_DIR =\nUSER_CONFIG_FILE =\n"
        "COLLECTOR_HOST =\nNO_DNS = true\nDEFAULT_DOMAIN_NAME = test\nNETWORK_INTERFACE = 127.0.0.1\n"
    )
    monkeypatch.setenv("CONDOR_CONFIG", str(path))
    return path


def need_programs():
    if not all(map(shutil.which, ("condor_submit", "condor_history", "condor_config_val"))):
        pytest.skip("HTCondor's client programs are not on PATH: install conda-forge's htcondor-utils")


def finished(number=1, owner=ME, cmd="/bin/true", megabytes=2048, cores=1.5, **more):
    """A synthetic job of 1,000 s, as the schedd appends it to the history file."""
    ad = {
        "ClusterId": number,
        "ProcId": 0,
        "Cmd": f'"{cmd}"',
        "QDate": 1717236000 + number,
        "JobStartDate": 1717236100 + number,
        "CompletionDate": 1717237100 + number,
        "RemoteWallClockTime": 1000.0,
        "RemoteUserCpu": 1000.0 * cores,
        "JobStatus": 4,
        "ExitCode": 0,
        "RequestCpus": 4,
        "RequestMemory": 16384,
        "MemoryUsage": "((ResidentSetSize + 1023) / 1024)",
        "ResidentSetSize": megabytes * 1024,
        **more,
        "Owner": f'"{owner}"',
    }
    banner = f'ClusterId = {number} ProcId = 0 Owner = "{owner}" CompletionDate = {ad["CompletionDate"]}'
    return "".join(f"{name} = {value}\n" for name, value in ad.items()) + f"*** Offset = 0 {banner}\n"


class Terminal:
    """`carbonplug condor submit ARGUMENTS`, with a pseudo-terminal as its controlling one."""

    def __init__(self, *arguments, typed_ahead=b""):
        self.keyboard, self.device = os.openpty()
        os.write(self.keyboard, typed_ahead)
        login = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
        command = [sys.executable, "-m", "carbonplug", "condor", "submit", *map(str, arguments)]
        self.process = subprocess.Popen([sys.executable, "-S", "-c", login, *command], stdin=self.device)
        self.screen = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)
        os.close(self.device)

    def watch(self, text=None):
        """Until the text appears, or else until the command ends. Returns its exit status, if it has one."""
        deadline = time.monotonic() + 60
        while not (text and text in self.screen):
            status = self.process.poll()
            if select.select([self.keyboard], [], [], 0.01)[0]:
                self.screen += os.read(self.keyboard, 4096).decode().replace("\r\n", "\n")
            elif status is not None:
                assert text is None, self.screen
                return status
            assert time.monotonic() < deadline, self.screen
        return None

    def press(self, keys):
        os.write(self.keyboard, keys)
