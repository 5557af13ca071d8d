"""Where the tests run, and what that place offers."""
import os
import shutil
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", TESTS.parent / "build"))
MLMON = BUILD / "mlmon"
PYTHON = "/usr/bin/python3"
ML_PYTHON = os.environ.get("ML_PYTHON", "")
# The GPU cases run on a real GPU with the first, or else on the fake one with the second.
CUDA_PYTHON = os.environ.get("CUDA_PYTHON", "")
NCCL_PYTHON = os.environ.get("NCCL_PYTHON", "")
GPU_NEEDS = {"gpu", "real-gpu", "fake-gpu"}
# What tests/find-python printed.
PYTHONS = {name: os.environ.get(f"{name.upper()}_PYTHON", "")
           for name in ("frameworks", "services", "tools")}
# Folders of conda-forge's sysroot_linux-64.
OTHER_GLIBCS = os.environ.get("OTHER_GLIBCS", "").split()
IS_ARM64 = os.uname().machine == "aarch64"
NOBODY = 65534

IN_SANDBOX = os.environ.get("MLMON_TEST_BED") == "sandbox"
IN_GUEST = os.environ.get("MLMON_TEST_BED") == "guest"


def lack_of_gpu(need):
    if CUDA_PYTHON:
        return "only the fake GPU can run it" if need == "fake-gpu" else None
    if need == "real-gpu":
        return "only a real GPU can run it"
    if IS_ARM64:
        return "the fake GPU is written for x86-64"
    return None if NCCL_PYTHON else "NCCL_PYTHON does not name a Python with a CUDA build of torch"


def lack_of(need):
    """Says why a need is not met here, or returns None."""
    if need in PYTHONS:
        return None if PYTHONS[need] else f"{need.upper()}_PYTHON is not set"
    if need in ("ML_PYTHON", "ml"):
        return None if ML_PYTHON else "ML_PYTHON does not name a Python with torch and lightgbm"
    if need in GPU_NEEDS:
        return lack_of_gpu(need)
    if need == "jax":
        has_it = CUDA_PYTHON and not subprocess.run([CUDA_PYTHON, "-c", "import jax"],
                                                    capture_output=True).returncode
        return None if has_it else "CUDA_PYTHON has no JAX"
    if need == "x86-64":
        return "it is written for x86-64" if IS_ARM64 else None
    if need == "futex-tracing":
        has_it = b"\0BPF_FUNC_task_pt_regs\0" in Path("/sys/kernel/btf/vmlinux").read_bytes()
        return None if has_it else "trace --futex needs Linux 5.15"
    if need == "watchpoints":
        has_them = Path("/sys/bus/event_source/devices/breakpoint").exists()
        return None if has_them else "the kernel has no hardware watchpoints"
    if need == "numa-balancing":
        switch = Path("/proc/sys/kernel/numa_balancing")
        is_on = switch.exists() and switch.read_text().strip() != "0"
        return None if is_on else "NUMA balancing is off"
    return None if shutil.which(need) else f"{need} is not installed"
