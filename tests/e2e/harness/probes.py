"""Which processes have probes, as the kernel shows it."""
import re
from pathlib import Path

CODE = re.compile(r"^\S+ r-xp .* (/\S+)\n(?:\w+:.*\n)*?Anonymous: +(\d+)", re.MULTILINE)


def probed_files(pid):
    """Their names. A probe makes a private copy of a page of code."""
    mappings = CODE.findall(Path(f"/proc/{pid}/smaps").read_text())
    return {Path(path).name for path, copied in mappings if int(copied)}
