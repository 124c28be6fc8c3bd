"""A worker's name says which process it is, so that a dead one's jobs need not wait out their lease."""

import secrets
import socket

import psutil

OFFERED = "temporal"  # holds a job from when it is handed to Temporal until a worker takes it


def new_name() -> str:
    process = psutil.Process()
    return f"{socket.gethostname()} {process.pid} {process.create_time():.0f} {secrets.token_hex(4)}"


def is_dead(name: str) -> bool:
    """False for a worker on another machine, whose lease decides."""
    if name == OFFERED:
        return False
    host, pid, born, _ = name.rsplit(" ", 3)
    if host != socket.gethostname():
        return False
    try:
        process = psutil.Process(int(pid))
        return process.status() == psutil.STATUS_ZOMBIE or abs(process.create_time() - float(born)) > 2
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)
