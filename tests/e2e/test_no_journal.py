"""Without a journal nothing is lost: incidents go to stderr."""

HIDE_JOURNAL = ["unshare", "--mount", "sh", "-c",
                'mount -t tmpfs empty /run/systemd/journal && exec "$@"', "sh"]


def test_daemon_says_so_and_writes_to_stderr(start_daemon, journal, jobs, programs):
    daemon = start_daemon(wrapper=HIDE_JOURNAL)
    jobs.start(programs("crash"))

    daemon.job.wait_for_output("train_step")
    before_report, _, report = daemon.job.output.partition("CRASH")
    assert "journal" in before_report
    assert "store_result" in report
    assert journal.incidents() == []
