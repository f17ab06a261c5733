"""Programs that tests and benchmarks need: the machine's own, or else conda-forge's."""

import asyncio
import fcntl
import os
import shutil
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


class MissingProgram(RuntimeError):
    pass


def program(name, package=None):
    """The path of a program. One that is not on PATH is fetched once, and needs no root.

    `package` is the conda-forge package that holds it, where the names differ.
    """
    if found := shutil.which(name):
        return found
    package = package or name
    prefix = folder() / package
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / f"{package}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # other test processes may want it too
        if not (prefix / ".complete").exists():
            try:
                # In a thread, since the caller may be inside an event loop.
                with ThreadPoolExecutor(1) as thread:
                    thread.submit(asyncio.run, _install(package, prefix)).result()
            except Exception as error:
                raise MissingProgram(
                    f"{name} is not on PATH, and {package} could not be fetched from conda-forge."
                    f" Install it, or try again when online. ({error})"
                ) from None
            (prefix / ".complete").touch()
    return str(prefix / "bin" / name)


def folder():
    """Root runs servers as another user, who cannot enter a checkout under /root."""
    closed = any(not path.stat().st_mode & stat.S_IXOTH for path in (CHECKOUT, *CHECKOUT.parents))
    return (
        Path("/var/cache/lgcompat-tools") if closed and os.geteuid() == 0 else CHECKOUT / ".tools"
    )


async def _install(package, prefix):
    import rattler  # large, and seldom needed

    shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted fetch left
    with tempfile.TemporaryDirectory(dir=prefix.parent) as cache:
        records = await rattler.solve(
            ["conda-forge"],
            [package],
            gateway=rattler.Gateway(cache_dir=Path(cache)),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=Path(cache), show_progress=False)
