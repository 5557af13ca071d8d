"""Puts programs into the test's folder, where an unprivileged job can reach them too."""
import shutil

from harness import bed


class Programs:
    def __init__(self, workdir, jobs):
        self._workdir = workdir
        self._jobs = jobs

    def __call__(self, name, copy_as=None):
        """Returns a copy of what make built from tests/programs/, such as crash or libfault.so."""
        copy = self._workdir / (copy_as or name)
        if not copy.exists():
            shutil.copyfile(bed.BUILD / "tests/programs" / name, copy)
            copy.chmod(0o755)
        return copy

    def compile(self, name, source, *flags, language="c"):
        """Builds source text ("c" or "c++") into a program, or a library if name has .so in it."""
        path = self._workdir / name
        source_path = path.with_suffix(".c" if language == "c" else ".cc")
        source_path.write_text(source)
        shared = ["-shared", "-fPIC"] if ".so" in path.suffixes else []
        self._jobs.run("gcc" if language == "c" else "g++", "-O2", "-pthread", *shared,
                       "-o", path, source_path, *flags, check=True)
        return path
