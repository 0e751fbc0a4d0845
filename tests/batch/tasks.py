"""What the executor's tests send to workers, which import this file."""

import os
from pathlib import Path

import psutil


def obey(order):
    """Squares a number, and misbehaves on request."""
    if order == "raise":
        raise KeyError("as asked")
    if order == "die":
        psutil.Process().kill()
    if isinstance(order, Path):  # dies only the first time
        if not order.exists():
            order.touch()
            psutil.Process().kill()
        return "survived"
    return os.getpid() if order == "pid" else order**2
