"""Which processes have probes, as the kernel shows it."""
import re
from pathlib import Path

CODE = re.compile(r"^(\w+)-(\w+) r-xp (\w+) .* (/\S+)\n(?:\w+:.*\n)*?Anonymous: +(\d+)", re.M)


def differs_from_its_file(pid, start, end, offset):
    with open(f"/proc/{pid}/map_files/{start:x}-{end:x}", "rb") as file, \
            open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        file.seek(offset)
        memory.seek(start)
        code = file.read(end - start)
        return memory.read(len(code)) != code


def probed_files(pid):
    """Their names. A probe is a trap in a private copy of a page, and the copy can outlast it."""
    mappings = CODE.findall(Path(f"/proc/{pid}/smaps").read_text())
    return {Path(path).name for *place, path, copied in mappings
            if int(copied) and differs_from_its_file(pid, *(int(each, 16) for each in place))}
