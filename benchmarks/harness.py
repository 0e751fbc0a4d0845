"""Running a measurement in a process of its own, so that its memory and its caches are its own."""

import json
import os
import platform
import subprocess
import sys
import threading
import time

import psutil


def measure(command: list[str], **environment: str) -> dict:
    """Wall seconds, peak gigabytes, and any JSON object on the command's last line of output."""
    began = time.perf_counter()
    process = psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment)
    peak, ended = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not ended.wait(0.01):
            try:
                peak = max(peak, process.memory_info().rss)
            except psutil.Error:
                return

    threading.Thread(target=watch, daemon=True).start()
    output = process.communicate()[0]
    ended.set()
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed.")
    last = output.strip().rsplit("\n", 1)[-1]
    result = {"wall": time.perf_counter() - began, "gigabytes": peak / 1e9}
    return result | (json.loads(last) if last.startswith("{") else {})


def in_new_process(script: str, *arguments: object, **environment: str) -> dict:
    return measure([sys.executable, script, "--one", *map(str, arguments)], **environment)


def machine() -> str:
    load = psutil.getloadavg()[0]
    return (
        f"{platform.machine()}, {os.cpu_count()} cores, load {load:.1f}, Python {platform.python_version()}"
    )
