"""Starting, watching and stopping the servers of a test."""

import os
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import psutil


def free_ports(count):
    with ExitStack() as held:
        return [
            held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def wait_until(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(0.5)
    raise TimeoutError(f"Waited {seconds} s for {what}")


def start(command, log, **options):
    with log.open("ab") as output:
        return subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)


def family(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def kill(process):
    """Kill a server with all that it started."""
    for member in family(process):
        with suppress(psutil.NoSuchProcess):
            member.kill()
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def listening_addresses(processes):
    addresses = set()
    for member in (member for process in processes for member in family(process)):
        with suppress(psutil.NoSuchProcess):
            addresses |= {each.laddr for each in member.net_connections() if each.status == "LISTEN"}
    return addresses
