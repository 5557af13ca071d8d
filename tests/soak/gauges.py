"""What a daemon holds, as seen from outside."""
import contextlib
import json
import os
import subprocess
from collections import Counter
from pathlib import Path

BPF_MAP_TYPE_HASH = 1
BPF_MAP_TYPE_LRU_HASH = 9

# How far each gauge may rise and still count as flat. LRU maps fill up by design, in memory that
# they took at the start, so they are shown and not judged. Memory creeps until glibc's
# caches of freed blocks are full, at about 240 KiB a thread.
SLACK = {"anon KiB": 256, "mappings": 4, "fds": 0, "threads": 0, "children": 0, "links": 0,
         "perf": 0, "BPF KiB": 16, "entries": 0, "LRU entries": None}


def read(pid):
    proc = Path(f"/proc/{pid}")
    status = _fields(proc / "status")
    kinds, maps = _descriptors(proc)
    return {
        "anon KiB": int(status["RssAnon"]) + int(status["VmSwap"]),
        "mappings": len((proc / "maps").read_bytes().splitlines()),
        "fds": sum(kinds.values()),
        "threads": int(status["Threads"]),
        "children": len((proc / f"task/{pid}/children").read_text().split()),
        "links": kinds["anon_inode:bpf_link"],
        "perf": kinds["anon_inode:[perf_event]"],
        "BPF KiB": sum(int(each["memlock"]) for each in maps) // 1024,
        "entries": _entries(maps, BPF_MAP_TYPE_HASH),
        "LRU entries": _entries(maps, BPF_MAP_TYPE_LRU_HASH),
    }


def probes(pid):
    kinds, _ = _descriptors(Path(f"/proc/{pid}"))
    return kinds["anon_inode:[perf_event]"] + kinds["anon_inode:bpf_link"]


def cpu_seconds(pid):
    """Of a process and of the children that it has reaped."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _fields(path):
    lines = (line.split() for line in path.read_text().splitlines())
    return {words[0].rstrip(":"): words[1] for words in lines if len(words) > 1}


def _descriptors(proc):
    kinds, maps = Counter(), {}
    for fd in (proc / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            kinds[os.readlink(fd)] += 1
            info = _fields(proc / "fdinfo" / fd.name)
            if "map_type" in info:
                maps[info["map_id"]] = info
    return kinds, maps.values()


def _entries(maps, map_type):
    commands = "".join(f"map dump id {each['map_id']}\n" for each in maps
                       if int(each["map_type"]) == map_type)
    dumps = subprocess.run([os.environ["BPFTOOL"], "--json", "batch", "file", "-"], text=True,
                           input=commands, stdout=subprocess.PIPE, check=True).stdout
    return sum(len(dump["output"]) for dump in json.loads(dumps))
