"""mlmon.service, as the package installed it in a guest."""
import shutil
from pathlib import Path

from harness.daemon import Daemon

SETTINGS = Path("/etc/mlmon/mlmon.conf.d")
OVERRIDES = Path("/run/systemd/system/mlmon.service.d")


class Service(Daemon):
    def __init__(self, jobs, programs, journal):
        self._jobs, self._programs, self._journal = jobs, programs, journal

    def __getitem__(self, name):
        """A property of the unit, such as MainPID."""
        return self.systemctl("show", "--value", f"--property={name}").stdout.strip()

    @property
    def cgroup(self):
        return Path(f"/sys/fs/cgroup{self['ControlGroup']}")

    def start_inside(self, *argv):
        """Starts a process in the service's cgroup, where it stands in for a worker."""
        return self._jobs.start("sh", "-c", 'echo $$ >"$0" && exec "$@"',
                                self.cgroup / "cgroup.procs", *argv)

    def systemctl(self, *arguments, check=True):
        return self._jobs.run("systemctl", *arguments, "mlmon.service", check=check)

    def configure(self, text):
        """Replaces the test's settings, and reloads. Returns what systemctl did."""
        (SETTINGS / "test.conf").write_text(text)
        return self.systemctl("reload", check=False)

    def override(self, *drop_ins):
        """Restarts the service with the texts as its only drop-ins."""
        shutil.rmtree(OVERRIDES, ignore_errors=True)
        OVERRIDES.mkdir(parents=True)
        for number, text in enumerate(drop_ins):
            (OVERRIDES / f"{number}.conf").write_text(text)
        self._jobs.run("systemctl", "daemon-reload", check=True)
        self.systemctl("restart")
