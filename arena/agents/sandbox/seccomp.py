"""Limits the system calls of this process to those that computing needs, through libseccomp.

A list of what is allowed, since Landlock leaves sockets, signals and file metadata open, and
every new kernel adds calls. It forbids new processes too: root ignores RLIMIT_NPROC.
"""

import ctypes
import errno
import os

ALLOW = 0x7FFF0000
FAIL_WITH = 0x00050000
EQUAL, MASKED_EQUAL = 4, 7
CLONE_THREAD = 0x10000
SET_THREAD_NAME, GET_THREAD_NAME = 15, 16
# Duplicating, and getting and setting flags; not F_SETOWN, which signals other processes.
FCNTL_COMMANDS = (0, 1, 2, 3, 4, 1030)
# TCGETS, TIOCGWINSZ, FIONBIO, FIONCLEX, FIOCLEX
IOCTL_COMMANDS = (0x5401, 0x5413, 0x5421, 0x5450, 0x5451)
ALLOWED = """
    read readv pread64 preadv write writev pwrite64 lseek close close_range dup dup2 dup3
    open openat stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2
    readlink readlinkat getdents getdents64 getcwd chdir fchdir umask fadvise64 fsync ftruncate
    mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    brk mmap munmap mremap mprotect madvise mincore msync mbind get_mempolicy membarrier
    futex set_robust_list set_tid_address rseq arch_prctl sched_yield sched_getaffinity getcpu
    sched_getparam sched_getscheduler sched_get_priority_min sched_get_priority_max getpriority
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait sigaltstack restart_syscall
    alarm setitimer getitimer pause nanosleep clock_nanosleep clock_gettime clock_getres
    gettimeofday time times getrusage getrlimit sysinfo uname getrandom
    getpid getppid gettid getuid geteuid getgid getegid getgroups getpgrp
    pipe pipe2 poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    exit exit_group
"""
GPU_ALLOWED = "ioctl memfd_create set_mempolicy bind listen setsockopt getsockname"
"""The driver makes a Unix socket as it starts. It can neither connect, accept nor send."""
UNIX_SOCKET = 1


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


def restrict(*, gpu: bool, program: bool) -> None:
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(FAIL_WITH | errno.EPERM))

    def add(name: str, *only_if: int, action: int = ALLOW) -> None:
        number = library.seccomp_syscall_resolve_name(name.encode())
        condition = ctypes.byref(_Comparison(*only_if)) if only_if else None
        # A negative number is a call that this architecture lacks.
        if number >= 0 and library.seccomp_rule_add_array(
            rules, ctypes.c_uint32(action), number, int(bool(only_if)), condition
        ):
            raise OSError(f"seccomp refused the rule for {name}")

    for name in (ALLOWED + (GPU_ALLOWED if gpu else "")).split():
        if name not in ("open", "openat"):
            add(name)
    # Before its third version, Landlock lets a file that is opened to read be truncated.
    for name, flags in (("open", 1), ("openat", 2)):
        add(name, flags, MASKED_EQUAL, os.O_TRUNC, 0)
        add(name, flags, MASKED_EQUAL, os.O_ACCMODE | os.O_TRUNC, os.O_WRONLY | os.O_TRUNC)
        add(name, flags, MASKED_EQUAL, os.O_ACCMODE | os.O_TRUNC, os.O_RDWR | os.O_TRUNC)
    add("clone", 0, MASKED_EQUAL, CLONE_THREAD, CLONE_THREAD)
    # Its flags cannot be inspected; told that it does not exist, glibc uses `clone`.
    add("clone3", action=FAIL_WITH | errno.ENOSYS)
    for name in ("kill", "tgkill"):
        add(name, 0, EQUAL, os.getpid())
    for name in ("prlimit64", "sched_setaffinity"):
        add(name, 0, EQUAL, 0)
    for command in (SET_THREAD_NAME, GET_THREAD_NAME):
        add("prctl", 0, EQUAL, command)
    for command in FCNTL_COMMANDS:
        add("fcntl", 1, EQUAL, command)
    if program:
        # It starts no process: this one goes on, under this filter, with another's code.
        add("execve")
    if gpu:
        add("socket", 0, EQUAL, UNIX_SOCKET)
    for command in () if gpu else IOCTL_COMMANDS:
        add("ioctl", 1, EQUAL, command)
    if library.seccomp_load(rules):
        raise OSError("The kernel refused the seccomp filter")
