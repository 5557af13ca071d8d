"""A container's root: an overlay that has some programs and its own copy of their libraries."""
import ctypes
import os
import re
import select
import shutil

from harness.waiting import wait_until

IN_DELETE_SELF = 0x400


class Image:
    def __init__(self, folder, jobs, base=None):
        """With a base, it shares that image's files, as two containers of one image do."""
        self._jobs = jobs
        self.folder = folder
        self.root = folder / "rootfs"
        self._lower = base._lower if base else folder / "lower"
        for name in ("rootfs", "lower/app", "upper", "work"):
            (folder / name).mkdir(parents=True)

    def add(self, path):
        """Puts a program or a library into /app, and what it needs at the usual paths."""
        shutil.copy(path, self._lower / "app")
        listing = self._jobs.run("eu-readelf", "--program-headers", path, check=True).stdout
        needs = re.findall(r"interpreter: (\S+)\]", listing)
        needs += re.findall(r"=> (/\S+)", self._jobs.run("ldd", path).stdout)
        for library in needs:
            copy = self._lower / library.lstrip("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            # Without its time stamp, the host's file cannot stand in for the copy.
            shutil.copy(library, copy)

    def mount(self):
        layers = f"lowerdir={self._lower},upperdir=upper,workdir=work"
        self._jobs.run("mount", "-t", "overlay", "-o", layers, "overlay", self.root,
                       cwd=self.folder, check=True)

    def unmount(self, meanwhile=lambda: None):
        """Fails if the mount is busy now, or if its file system outlives the mount for good."""
        libc = ctypes.CDLL(None, use_errno=True)
        with open(libc.inotify_init1(os.O_CLOEXEC), "rb") as events:
            # Every watch gets an event when its file system is shut down.
            assert libc.inotify_add_watch(events.fileno(), bytes(self.root), IN_DELETE_SELF) > 0
            assert libc.umount(bytes(self.root)) == 0, os.strerror(ctypes.get_errno())
            meanwhile()
            wait_until(lambda: select.select([events], [], [], 0)[0], "the file system to go")

    def remove(self):
        self._jobs.run("umount", "--lazy", self.root)
        shutil.rmtree(self.folder, ignore_errors=True)
