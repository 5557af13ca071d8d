/* The service: its configuration, its unit, and whether it answers. */
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "base/alloc.h"
#include "cli/client.h"
#include "cli/doctor/checks.h"
#include "config/config_files.h"
#include "sys/io.h"

#define RESTART "'systemctl restart mlmon'"

void check_configuration(void)
{
    static const char name[] = "configuration";
    found_unless_replaced(name, "check the files, users and groups that " CONFIG_PATH " names",
                          "it could not be read");
    AUTO(config_clear) struct config config = {0};
    AUTO_FREE char *error = config_load(&(struct config_source){.is_for_daemon = true}, &config);
    const size_t count = config.files.count;
    if (error && geteuid() != 0 && strstr(error, strerror(EACCES)))
        found(name, STATUS_SKIPPED, USE_SUDO, "%s", error);
    else if (error)
        found(name, STATUS_FAIL, "correct that: the daemon can neither start nor reload with it",
              "%s", error);
    else if (!config.watch_hangs || !config.watch_crashes)
        found(name, STATUS_WARN, "if that is not meant, remove 'hangs = no' or 'crashes = no'",
              "valid, but it switches off the reports of %s",
              config.watch_hangs     ? "crashes"
              : config.watch_crashes ? "hangs"
                                     : "hangs and crashes");
    else if (count > 1)
        found(name, STATUS_OK, NULL, "%s and %zu more are valid", config.files.items[0], count - 1);
    else if (count)
        found(name, STATUS_OK, NULL, "%s is valid", config.files.items[0]);
    else
        found(name, STATUS_OK, NULL, "there is no " CONFIG_PATH ", so the defaults apply");
}

static char *property_of(const char *properties, const char *key)
{
    const char *line = strstr(properties, key);
    const char *value = line ? line + strlen(key) : "";
    return string_copy_n(value, strcspn(value, "\n"));
}

static void judge_unit(const char *properties)
{
    static const char name[] = "unit";
    AUTO_FREE char *load = property_of(properties, "LoadState=");
    AUTO_FREE char *active = property_of(properties, "ActiveState=");
    AUTO_FREE char *file = property_of(properties, "UnitFileState=");
    AUTO_FREE char *result = property_of(properties, "Result=");
    AUTO_FREE char *restarts = property_of(properties, "NRestarts=");
    const bool is_enabled = string_equals(file, "enabled");
    if (string_equals(load, "not-found"))
        found(name, STATUS_WARN, "install the package, or run 'make install'",
              "mlmon.service is not installed");
    else if (string_equals(load, "masked"))
        found(name, STATUS_WARN, "'systemctl unmask mlmon'", "mlmon.service is masked");
    else if (!string_equals(result, "success"))
        found(name, STATUS_FAIL, "see 'journalctl -u mlmon -n 20', then " RESTART,
              "mlmon.service has failed (%s)", result);
    else if (!string_matches(active, "active|reloading"))
        found(name, is_enabled ? STATUS_FAIL : STATUS_WARN, "'systemctl enable --now mlmon'",
              "mlmon.service is %s and %s", file, active);
    else if (!is_enabled)
        found(name, STATUS_WARN, "'systemctl enable mlmon'",
              "mlmon.service is active, but will not start at boot");
    else if (strtoul(restarts, NULL, 10) > 0)
        found(name, STATUS_WARN, "see 'journalctl -u mlmon -p warning'",
              "mlmon.service is active, but systemd has had to restart it (NRestarts=%s)",
              restarts);
    else
        found(name, STATUS_OK, NULL, "mlmon.service is active, and starts at boot");
}

void check_unit(void)
{
    if (sd_booted() <= 0) {
        found("unit", STATUS_SKIPPED, NULL, "systemd is not PID 1 here");
        return;
    }
    found_unless_replaced("unit", "see 'journalctl _PID=1 -n 20'", "systemd did not answer");
    /* systemctl reaches systemd even where there is no D-Bus daemon. */
    FILE *output = popen("systemctl show mlmon.service " /* NOLINT(cert-env33-c): fixed words */
                         "--property=LoadState,ActiveState,UnitFileState,Result,NRestarts 2>&1",
                         "re");
    AUTO_TEXT struct text properties = {0};
    if (output && io_read_all(fileno(output), 4 * KIB, &properties) == 0 && pclose(output) == 0 &&
        properties.data) {
        judge_unit(properties.data);
        return;
    }
    const char *reason = string_or(properties.data, "no reason was given");
    found("unit", STATUS_SKIPPED, geteuid() == 0 ? NULL : USE_SUDO, "systemctl failed: %.*s",
          (int)strcspn(reason, "\n"), reason);
}

static void judge_daemon(const struct node *node, pid_t pid)
{
    static const char name[] = "daemon";
    AUTO_FREE char *who =
        pid ? string_format("pid %d", pid) : string_copy("one outside this PID namespace");
    if (!string_equals(node->version, MLMON_VERSION))
        found(name, STATUS_WARN, RESTART, "%s runs %s, and this is version " MLMON_VERSION, who,
              string_or(node->version, "an older build"));
    else if (node->refusal)
        found(name, STATUS_FAIL, "look for a limit on locked memory or a policy in its unit",
              "%s answers, but %s", who, node->refusal);
    else if (node->lost_records)
        found(name, STATUS_WARN, "'mlmon list --group' shows what crashes so often",
              "%s answers, but has lost %llu records to a full event ring", who,
              (unsigned long long)node->lost_records);
    else
        found(name, STATUS_OK, NULL, "%s answers, and watches %u job%s and %u thread%s%s", who,
              node->jobs, plural(node->jobs), node->threads, plural(node->threads),
              node->is_own_only ? " of yours" : "");
}

void check_service(void)
{
    static const char name[] = "daemon", remedy[] = SEE_SERVICE_LOG ", then " RESTART;
    found_unless_replaced(name, remedy, "no answer came on " CONTROL_SOCKET);
    AUTO_FREE char *refusal = NULL;
    AUTO_CLOSE int fd =
        client_ask(CONTROL_SOCKET, &(struct request){.kind = REQUEST_NODE}, &refusal);
    AUTO(node_clear) struct node node = {0};
    const int result = fd < 0 ? fd : client_read_answer(fd, &node_schema, &node);
    if (result == -ENOENT) {
        found(name, STATUS_WARN, "as root, run 'systemctl start mlmon' or 'mlmon daemon'",
              "none listens on " CONTROL_SOCKET ", so nothing watches this node");
        return;
    }
    if (result < 0) {
        found(name, STATUS_FAIL, remedy, "no answer came on " CONTROL_SOCKET ": %s",
              string_or(refusal, strerror(-result)));
        return;
    }
    struct ucred peer = {0};
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
    judge_daemon(&node, peer.pid);
    if (peer.pid)
        check_capabilities("capabilities", peer.pid,
                           "add those to CapabilityBoundingSet= of its unit, or to its container");
}
