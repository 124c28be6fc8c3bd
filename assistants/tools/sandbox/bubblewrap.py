"""Full Python with the app's libraries, in namespaces that hold no network, environment or user data."""

import asyncio
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from assistants.tools.sandbox.execution import FAILED, MAX_MEMORY, MAX_OUTPUT, TOO_LOUD, TOO_SLOW, Execution

_SCRATCH_BYTES = 256 * 1024**2

# Runs inside. bubblewrap sets no limits itself; as in a notebook, a last expression is printed.
_RUNNER = f"""
import ast, linecache, resource, sys, traceback
for limit, value in ((resource.RLIMIT_AS, {MAX_MEMORY}), (resource.RLIMIT_NPROC, 64), (resource.RLIMIT_CORE, 0)):
    resource.setrlimit(limit, (value, value))
source = sys.stdin.read()
linecache.cache["main.py"] = (len(source), None, source.splitlines(True), "main.py")
try:
    tree, names = ast.parse(source, "main.py"), {{"__name__": "__main__"}}
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, "main.py", "exec"), names)
    if last and (value := eval(compile(ast.Expression(last.value), "main.py", "eval"), names)) is not None:
        print(value)
except Exception as error:
    traceback.print_exception(type(error), error, error.__traceback__.tb_next, limit=3)
    sys.exit(1)
"""


@cache
def works() -> bool:
    """Ubuntu 24.04 and default Docker block bubblewrap even where it is installed."""
    if not shutil.which("bwrap"):
        return False
    try:
        return subprocess.run(_command(None), input=b"6 * 7", capture_output=True, timeout=20).stdout == b"42\n"
    except (OSError, subprocess.TimeoutExpired):
        return False


async def execute(code: str, seconds: float, hidden: Path) -> Execution:
    pipe = asyncio.subprocess.PIPE
    # With an empty environment, because the sandbox can read that of its first process.
    process = await asyncio.create_subprocess_exec(
        *_command(hidden), stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.STDOUT, env={}
    )
    assert process.stdin and process.stdout
    output, fault = b"", None
    try:
        async with asyncio.timeout(seconds):
            process.stdin.write(code.encode())
            process.stdin.close()
            while len(output) <= MAX_OUTPUT and (chunk := await process.stdout.read(MAX_OUTPUT)):
                output += chunk
            if len(output) > MAX_OUTPUT:
                fault = TOO_LOUD
            elif await process.wait():
                fault = FAILED
    except TimeoutError:
        fault = TOO_SLOW
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()
    return Execution(output[:MAX_OUTPUT].decode(errors="replace"), fault)


def _command(hidden: Path | None) -> list[str]:
    command = [str(shutil.which("bwrap")), "--unshare-all", "--unshare-user", "--die-with-parent", "--new-session"]
    command += [
        "--uid",
        "65534",
        "--gid",
        "65534",
        "--cap-drop",
        "ALL",
        "--clearenv",
        "--proc",
        "/proc",
        "--dev",
        "/dev",
    ]
    for scratch in ("/tmp", "/workspace"):
        command += ["--size", str(_SCRATCH_BYTES), "--tmpfs", scratch]
    system = [f"{root}/{name}" for root in ("", "/usr") for name in ("bin", "lib", "lib64")]
    python = [f"{root}/{name}" for root in (sys.base_prefix, sys.prefix) for name in ("bin", "lib", "lib64")]
    visible = [*system, "/usr/share/zoneinfo", "/etc/ld.so.cache", *python, f"{sys.prefix}/pyvenv.cfg"]
    for path in dict.fromkeys(visible):
        command += ["--ro-bind-try", path, path]
    if hidden and any(map(hidden.is_relative_to, visible)):
        command += ["--tmpfs", str(hidden), "--remount-ro", str(hidden)]
    for name, value in {"HOME": "/tmp", "PATH": "/usr/bin:/bin", "OPENBLAS_NUM_THREADS": "1"}.items():
        command += ["--setenv", name, value]
    command += ["--remount-ro", "/", "--remount-ro", "/dev", "--chdir", "/workspace"]
    return [*command, sys.executable, "-I", "-u", "-X", "utf8", "-c", _RUNNER]
