"""systemd's programs that carry journals, as installed or as tests/fetch-journal-remote unpacks."""
import os
from pathlib import Path

CACHE = os.environ.get("MLMON_JOURNAL_REMOTE_CACHE", "/var/cache/mlmon-journal-remote")
FOLDER = Path("/lib/systemd" if Path("/lib/systemd/systemd-journal-remote").exists() else CACHE)
REMOTE = FOLDER / "systemd-journal-remote"
UPLOAD = FOLDER / "systemd-journal-upload"
