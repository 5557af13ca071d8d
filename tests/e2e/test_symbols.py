"""What `mlmon dump` makes of files that were built, stripped and linked in many ways."""
import json
import lzma
import re
import shutil
from pathlib import Path

import pytest

from harness import report
from harness.waiting import wait_until

pytestmark = pytest.mark.needs("gcc", "g++", "objcopy")

SYS_READ = "0"
KEEP_FRAMES = ("-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls")

PARK = """
#include <unistd.h>
#define FRAME __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))
#define park() do { char c; if (write(1, "READY\\n", 6) < 0 || read(0, &c, 1)) _exit(0); } while (0)
"""

LIBRARY = PARK + """
FRAME void neighbour(void) { getpid(); }
static FRAME void hidden(void) { park(); } /* in hidden */
void exported(void) { hidden(); }
"""

MAIN = "void exported(void); int main(void) { exported(); return 0; }"

INLINED = PARK + """
namespace engine {
struct Queue {
    __attribute__((always_inline)) void pop(int) { park(); } // in pop
};
INLINE void drain(Queue &queue) { queue.pop(1); } // in drain
template <typename T> FRAME void run(T, const char *) { Queue q; drain(q); } // in run
}
int main(int argc, char **argv) {
    auto task = [&]() FRAME { engine::run(argc, argv[0]); }; // in task
    task();
}
"""

SIGNALS = PARK + """
#include <signal.h>
#include <time.h>
static FRAME void handler(int number) { park(); }
static FRAME void read_clock(void) { clock_gettime(CLOCK_MONOTONIC_COARSE, (void *)8); }
int main(void) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0);
    read_clock();
}
"""


def line_of(source, mark):
    [number] = [n for n, line in enumerate(source.splitlines(), 1) if mark in line]
    return number


def frames_in(stack, path):
    return [frame for frame in report.frames(stack) if frame.get("module") == str(path)]


def names_in(stack, path):
    return [frame.get("function") for frame in frames_in(stack, path)]


@pytest.fixture
def build(jobs, workdir):
    def build(name, source, *flags, compiler="gcc"):
        path = workdir / name
        source_path = path.with_suffix(".cc" if compiler.endswith("++") else ".c")
        source_path.write_text(source)
        shared = ["-shared", "-fPIC"] if path.suffix == ".so" else []
        jobs.run(compiler, *KEEP_FRAMES, *shared, "-o", path, source_path, *flags, check=True)
        return path

    return build


@pytest.fixture
def dump(jobs, mlmon):
    """Runs a program until it parks, and returns its stack, which must be complete."""
    def dump(program):
        job = jobs.start(program).ready()
        syscall = Path(f"/proc/{job.pid}/syscall")
        wait_until(lambda: syscall.read_text().split()[0] == SYS_READ, "the program to park")
        process = json.loads(mlmon("dump", job.pid, "--json", check=True).stdout)
        stack = report.stack_of(process, job.pid)
        assert stack.get("cut") is None
        return stack

    return dump


@pytest.fixture
def dump_library(build, dump):
    return lambda library: dump(build("main", MAIN, library))


@pytest.fixture
def split(jobs):
    """Strips a file, and returns the debug file with what it lost."""
    def split(path):
        debug_file = path.with_suffix(".debug")
        jobs.run("objcopy", "--only-keep-debug", "--compress-debug-sections", path, debug_file,
                 check=True)
        jobs.run("objcopy", "--strip-all", path, check=True)
        return debug_file

    return split


@pytest.fixture
def debug_root(jobs, workdir):
    """An empty folder in place of /usr/lib/debug, within the test bed's mount namespace."""
    if not Path("/usr/lib/debug").is_dir():
        pytest.skip("there is no /usr/lib/debug to mount over")
    root = workdir / "debug-root"
    root.mkdir()
    jobs.run("mount", "--bind", root, "/usr/lib/debug", check=True)
    yield root
    jobs.run("umount", "--lazy", "/usr/lib/debug", check=True)


def assert_has_source(stack, library):
    assert names_in(stack, library) == ["hidden", "exported"]
    frame = frames_in(stack, library)[0]
    assert Path(frame["file"]).name == "libwork.c"
    assert frame["line"] == line_of(LIBRARY, "in hidden")


def test_stripped_function_has_a_place_and_no_name(build, dump_library, jobs):
    library = build("libwork.so", LIBRARY, "-fno-toplevel-reorder", "-Wl,--build-id=0x0123abcd")
    symbols = jobs.run("nm", "--print-size", library, check=True).stdout
    start, size = (int(n, 16) for n in re.search(r"(\w+) (\w+) t hidden", symbols).groups())
    jobs.run("objcopy", "--strip-all", library, check=True)

    stack = dump_library(library)

    assert names_in(stack, library) == [None, "exported"]
    frame = frames_in(stack, library)[0]
    assert frame["build_id"] == "0123abcd"
    assert start < int(frame["offset"], 16) <= start + size


def test_mini_debug_info(build, dump_library, jobs, split, workdir):
    library = build("libwork.so", LIBRARY)
    packed = workdir / "symbols.xz"
    packed.write_bytes(lzma.compress(split(library).read_bytes()))
    jobs.run("objcopy", f"--add-section=.gnu_debugdata={packed}", library, check=True)

    assert names_in(dump_library(library), library) == ["hidden", "exported"]


def test_debug_file_by_build_id(build, debug_root, dump_library, split):
    library = build("libwork.so", LIBRARY, "-g", "-Wl,--build-id=0x0123abcd")
    (debug_root / ".build-id/01").mkdir(parents=True)
    split(library).rename(debug_root / ".build-id/01/23abcd.debug")

    assert_has_source(dump_library(library), library)


@pytest.mark.parametrize("folder", [".", ".debug"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_file_by_link(build_id, folder, build, dump_library, jobs, split, workdir):
    library = build("libwork.so", LIBRARY, "-g", f"-Wl,--build-id={build_id}")
    (workdir / folder).mkdir(exist_ok=True)
    debug_file = split(library).rename(workdir / folder / "libwork.debug")
    jobs.run("objcopy", f"--add-gnu-debuglink={debug_file}", library, check=True)

    assert_has_source(dump_library(library), library)


@pytest.mark.parametrize("impostor", ["sha1", "none", "fifo"])
def test_wrong_debug_file_is_ignored(impostor, build, dump_library, jobs, split):
    flags = ["-g", "-Wl,--build-id=" + ("none" if impostor == "none" else "sha1")]
    library = build("libwork.so", LIBRARY, *flags)
    debug_file = split(library)
    jobs.run("objcopy", f"--add-gnu-debuglink={debug_file}", library, check=True)
    debug_file.unlink()
    if impostor == "fifo":
        jobs.run("mkfifo", debug_file, check=True)
    else:
        split(build("libother.so", LIBRARY.replace("hidden", "wrong"), *flags)).rename(debug_file)

    assert names_in(dump_library(library), library) == [None, "exported"]


def test_unwinding_by_debug_frame(build, dump_library, jobs, split):
    library = build("libwork.so", LIBRARY, "-g", "-fno-asynchronous-unwind-tables")
    jobs.run("objcopy", f"--add-gnu-debuglink={split(library)}", library, check=True)

    assert_has_source(dump_library(library), library)


def assert_has_inlined_calls(stack, program):
    frames = frames_in(stack, program)[:4]
    assert [frame["function"].partition("(")[0] for frame in frames[:3]] == [
        "engine::Queue::pop", "engine::drain", "engine::run<int>"]
    assert [frame.get("inlined", False) for frame in frames] == [True, True, False, False]
    assert [frame["line"] for frame in frames] == [
        line_of(INLINED, f"in {name}") for name in ("pop", "drain", "run", "task")]
    assert frames[2]["function"] == "engine::run<int>(int, char const*)"


@pytest.mark.parametrize("command", [
    "g++ -g", "g++ -gdwarf-4", "g++ -g -gz", "g++ -g -gz=zlib-gnu", "g++ -g -flto",
    pytest.param("clang++ -g", marks=pytest.mark.needs("clang++")),
    pytest.param("clang++ -gdwarf-4", marks=pytest.mark.needs("clang++")),
])
def test_inlined_calls(command, build, dump):
    compiler, *flags = command.split()
    program = build("engine", INLINED, *flags, compiler=compiler)

    assert_has_inlined_calls(dump(program), program)


@pytest.mark.needs("dwz")
def test_inlined_calls_after_dwz(build, dump, jobs, workdir):
    program = build("engine", INLINED, "-g", compiler="g++")
    twin = shutil.copy(program, workdir / "twin")
    jobs.run("dwz", "--multifile", "shared.debug", "--relative", program, twin, check=True)

    assert_has_inlined_calls(dump(program), program)


@pytest.mark.parametrize("flags", [
    "-no-pie", "-static", "-static-pie", "-Wl,-z,noseparate-code",
    "-Wl,-z,max-page-size=0x200000",
    pytest.param("-fuse-ld=lld", marks=pytest.mark.needs("ld.lld")),
    pytest.param("-fuse-ld=lld -no-pie", marks=pytest.mark.needs("ld.lld")),
])
def test_segment_layouts(flags, build, dump):
    program = build("work", LIBRARY + MAIN, "-fno-inline", *flags.split())

    names = names_in(dump(program), program)

    assert "hidden exported main" in " ".join(names)
    assert names[-1] == "_start"


def test_two_executable_segments(build, dump):
    source = LIBRARY.replace("static FRAME", 'static FRAME __attribute__((section(".far")))')
    program = build("work", source + MAIN, "-fno-inline", "-Wl,--section-start=.far=0x900000")

    assert names_in(dump(program), program) == ["hidden", "exported", "main", "_start"]


def test_signal_on_another_stack_from_the_vdso(build, dump):
    program = build("signals", SIGNALS, "-w")

    stack = dump(program)

    frames = report.frames(stack)
    [trampoline] = [i for i, frame in enumerate(frames) if frame.get("signal_frame")]
    assert frames[trampoline + 1]["module"] == "[vdso]"
    assert names_in(stack, program) == ["handler", "read_clock", "main", "_start"]


def test_constructor_at_start_up_ends_in_the_loader(build, dump_library):
    library = build("libwork.so", LIBRARY.replace("void exported",
                                                  "__attribute__((constructor)) void exported"))

    stack = dump_library(library)

    assert names_in(stack, library) == ["hidden", "exported"]
    assert "ld-linux" in report.frames(stack)[-1]["module"]
