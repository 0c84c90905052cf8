"""A fork server, which imports torch once for a whole local run, and forks for each job.

A script that starts with `hand_over()` is run by such a fork if there is one, and by its own
process otherwise. Either way it starts from the same state and gives the same bytes.
"""

import atexit
import json
import os
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from fnngen.runtime import configure_allocator

SOCKET_VARIABLE = "FNNGEN_PRELOADED"  # the variable that names its socket, in a private directory
MIN_JOBS = 6  # with fewer, starting it costs more than it saves
PRELOADED_MODULES = (
    "fnngen.evaluate.runner",
    "fnngen.models.flm",
    "fnngen.models.fnn",
    "fnngen.models.nn",
    "fnngen.plots.boxes",
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
)
SINGLE_THREAD_VARIABLES = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


def start_fork_server(job_count: int) -> None:
    """Start the interpreter, which ends with this process. Only Linux forks torch safely."""
    if job_count < MIN_JOBS or sys.platform != "linux":
        return
    directory = tempfile.mkdtemp(prefix="fnngen-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(f"{directory}/socket")
        except OSError:  # the path is too long for a socket, or its disk takes none
            return
        listener.listen(socket.SOMAXCONN)
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | SINGLE_THREAD_VARIABLES,
        )
    atexit.register(server.communicate)
    os.environ[SOCKET_VARIABLE] = f"{directory}/socket"


def hand_over() -> None:
    """Have the running script run by a fork, and exit as that does; or return if none can."""
    address = os.environ.pop(SOCKET_VARIABLE, None)
    if address is None or os.environ.get("OMP_NUM_THREADS") != "1":
        return
    with socket.socket(socket.AF_UNIX) as fork:
        try:
            fork.connect(address)
            socket.send_fds(fork, [b"."], [1, 2])
            fork.sendall(json.dumps([sys.argv[0], os.getcwd(), dict(os.environ)]).encode() + b"\n")  # noqa: PTH109
            if not fork.recv(1):
                return
        except OSError:
            return
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the fork, which answers
        status = fork.recv(1)
    sys.exit(status[0] if status else "Error: the job was killed, perhaps for lack of memory.")


def _serve_jobs(listener: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with configure_allocator():
        for module in PRELOADED_MODULES:
            import_module(module)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            if not os.fork():
                listener.close()
                _run_job(client)
        _reap_children(os.WNOHANG)
    _reap_children(0)


def _reap_children(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _run_job(client: socket.socket) -> NoReturn:
    """Become the client: take its streams, directory and environment, and end if it is killed."""
    status = 1
    try:
        for descriptor, stream in enumerate(socket.recv_fds(client, 1, 2)[1], start=1):
            os.dup2(stream, descriptor)
        script, directory, environment = json.loads(client.makefile().readline())
        os.chdir(directory)
        os.environ.clear()
        os.environ.update(environment)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        client.sendall(b".")
        threading.Thread(target=_exit_with_client, args=[client], daemon=True).start()
        runpy.run_path(script, run_name="__main__")
        status = 0
    except SystemExit as exit_request:
        status = 1 if exit_request.code else 0
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            client.sendall(bytes([status]))
        os._exit(status)


def _exit_with_client(client: socket.socket) -> NoReturn:
    with suppress(OSError):
        client.recv(1)
    os._exit(1)


if __name__ == "__main__":
    _serve_jobs(socket.socket(fileno=int(sys.argv[1])))
