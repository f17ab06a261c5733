"""What the kernel denies to a project's code, and to every process that it starts.

Landlock confines the files. A seccomp filter refuses the ways out that Landlock leaves open.
Neither needs a privilege or a user namespace, and neither can be lifted afterwards.
"""

import ctypes
import errno
import os
import resource
import signal
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from lgcompat.errors import Refusal

OLDEST_LANDLOCK = 3  # Linux 6.2. Before it, any file could be truncated.
MAX_FILE_BYTES = 256 * 1024**2
MAX_NEW_TASKS = 1024

# fmt: off
_SYSTEM = (
    "/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store",
    "/usr/share/zoneinfo", "/usr/share/ca-certificates", "/etc/ssl/certs", "/etc/pki/tls/certs",
    "/etc/pki/ca-trust", "/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types",
    "/etc/os-release", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu",
    "/dev/urandom", "/dev/random", "/dev/zero",
)
_REFUSED = (
    # The network, local sockets too.
    "socket", "io_uring_setup", "io_uring_enter", "io_uring_register",
    # Other processes.
    "kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_open",
    "pidfd_send_signal", "pidfd_getfd", "ptrace", "process_vm_readv", "process_vm_writev",
    "process_madvise", "setpriority", "ioprio_set", "sched_setparam", "sched_setscheduler",
    "sched_setattr", "migrate_pages", "move_pages", "perf_event_open", "bpf", "syslog",
    # Leaving the process group, which is how all of them are ended.
    "setsid", "setpgid", "unshare", "setns",
    # What processes share without a file.
    "add_key", "request_key", "keyctl", "shmget", "shmat", "shmctl", "msgget", "msgsnd", "msgrcv",
    "msgctl", "semget", "semop", "semtimedop", "semctl", "mq_open", "mq_unlink",
    # What Landlock does not see of a file.
    "getxattr", "lgetxattr", "inotify_add_watch", "fanotify_init",
)
# Landlock would allow these on any file. Copying a file needs them to succeed, so they do nothing.
_IGNORED = (
    "chmod", "fchmod", "fchmodat", "chown", "fchown", "lchown", "fchownat", "utime", "utimes",
    "futimesat", "utimensat", "setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr",
    "fremovexattr",
)
# fmt: on
# From here on, numbers are the same on every architecture, and libseccomp may not know the names.
# They include newer forms of the calls above, and the C library does without all of them.
_NEWER_CALLS = (435, *range(451, 512))  # 435 is clone3, whose flags a filter cannot read
_F_SETOWN, _F_SETOWN_EX, _FIOSETOWN, _SIOCSPGRP = 8, 15, 0x8901, 0x8902
_NOT_STREAMS = (2, 3, 5)  # a pair of datagram sockets can still send to any path
_CLONE_THREAD = 0x10000
_PR_SET_PDEATHSIG, _CAPABILITIES_V3 = 1, 0x20080522
_INT = 0xFFFFFFFF  # the kernel ignores the upper half of such an argument


def require() -> None:
    """Raises `Refusal` on a system that cannot contain code."""
    advice = "lgcompat never runs a project's code without it: use CI, or a Linux container."
    if sys.platform != "linux":
        raise Refusal(f"The sandbox needs Linux. {advice}")
    from landlock import LandlockError, landlock_abi_version

    try:
        version = landlock_abi_version()
    except LandlockError:
        version = 0
    if version < OLDEST_LANDLOCK:
        raise Refusal(f"The sandbox needs Linux 6.2 or newer, with Landlock enabled. {advice}")
    try:
        import pyseccomp  # noqa: F401
    except (RuntimeError, OSError):
        raise Refusal("The sandbox needs libseccomp: install it, as `libseccomp2`.") from None


def contain(readable: Iterable[str], scratch: str, memory: int) -> None:
    """Confines the calling process, which must have one thread."""
    import pyseccomp  # noqa: F401  # finding its library needs what is about to be denied

    tasks = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    for limit, most in (
        (resource.RLIMIT_CORE, 0),  # a dump would hold the copies
        (resource.RLIMIT_DATA, memory),
        (resource.RLIMIT_AS, 8 * memory),  # libraries reserve far more than they use
        (resource.RLIMIT_FSIZE, MAX_FILE_BYTES),
        (resource.RLIMIT_NPROC, tasks + MAX_NEW_TASKS),
    ):
        ceiling = resource.getrlimit(limit)[1]
        capped = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
        resource.setrlimit(limit, (capped, capped))
    _confine_files(readable, scratch)
    libc = ctypes.CDLL(None, use_errno=True)
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITIES_V3, 0), (ctypes.c_uint32 * 6)()
    if libc.capset(header, none) or libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "could not give up privileges")
    _confine_calls()


def _confine_files(readable: Iterable[str], scratch: str) -> None:
    from landlock import FSAccess, Ruleset

    rules, reading = Ruleset(), FSAccess.READ_FILE | FSAccess.EXECUTE
    for path in filter(os.path.exists, (*_SYSTEM, *readable)):
        rules.allow(path, rules=reading | FSAccess.READ_DIR if os.path.isdir(path) else reading)
    rules.allow(os.devnull, rules=FSAccess.READ_FILE | FSAccess.WRITE_FILE | FSAccess.TRUNCATE)
    rules.allow(scratch)
    rules.apply()


def _confine_calls() -> None:
    from pyseccomp import ALLOW, ERRNO, MASKED_EQ, NE, Arg, SyscallFilter

    calls, refuse = SyscallFilter(ALLOW), ERRNO(errno.EPERM)
    for name in _REFUSED:
        calls.add_rule(refuse, name)
    for name in _IGNORED:
        calls.add_rule(ERRNO(0), name)
    for number in _NEWER_CALLS:
        calls.add_rule(ERRNO(errno.ENOSYS), number)
    for kind in _NOT_STREAMS:
        calls.add_rule(refuse, "socketpair", Arg(1, MASKED_EQ, 0xF, kind))
    # A file's owner is sent signals.
    for name, command in (
        ("fcntl", _F_SETOWN),
        ("fcntl", _F_SETOWN_EX),
        ("ioctl", _FIOSETOWN),
        ("ioctl", _SIOCSPGRP),
    ):
        calls.add_rule(refuse, name, Arg(1, MASKED_EQ, _INT, command))
    for name in ("prlimit64", "sched_setaffinity"):
        calls.add_rule(refuse, name, Arg(0, NE, 0))
    calls.load()


def tripwire() -> bytes:
    """A further filter for each run, which ends it at its first socket or child process.

    A refusal could be swallowed, and the run would then look whole without having done its work.
    """
    from pyseccomp import ALLOW, EQ, KILL_PROCESS, MASKED_EQ, TRAP, Arg, SyscallFilter

    calls = SyscallFilter(ALLOW)
    for name in ("socket", "fork", "vfork", "execve", "execveat"):
        calls.add_rule(TRAP, name)
    calls.add_rule(TRAP, "clone", Arg(0, MASKED_EQ, _CLONE_THREAD, 0))
    # The trap's handler says where it was, and then raises the signal again.
    calls.add_rule(KILL_PROCESS, "tgkill", Arg(2, EQ, signal.SIGSYS))
    with tempfile.TemporaryFile() as program:
        calls.export_bpf(program)
        program.seek(0)
        return program.read()
