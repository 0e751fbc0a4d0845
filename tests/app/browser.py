"""Starting the app and Chromium, for tests and for the benchmark."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Python reports each look-up and connection to this hook, which refuses all but loopback and says so.
_WATCHED = """
import sys

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect", "socket.sendto"):
        target = arguments[0] if "get" in event else arguments[1]
        if "127.0.0.1" not in str(target):
            print("Outside request:", target, file=sys.stderr, flush=True)
            raise OSError("refused by the test")

sys.addaudithook(watch)
"""


@contextmanager
def running_app(*arguments, log=None, environment=None, prelude=""):
    """`stsepr app` on a free port, after running the Python in `prelude`. Yields its address."""
    program = f"{_WATCHED}{prelude}\nfrom stsepr_mesa.cli import main\nmain()"
    command = [sys.executable, "-c", program, "app", *arguments, "--port", "0", "--no-open"]
    env = os.environ | (environment or {})
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=env) as server:
        try:
            addresses = (re.search(r"http://\S+", line) for line in server.stdout)
            yield next(filter(None, addresses)).group()
        finally:
            server.send_signal(signal.SIGTERM)
            try:
                server.wait(300)
            finally:
                server.kill()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
