#include "cli/job/live.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "cli/job/commands.h"
#include "cli/job/host_list.h"
#include "cli/job/live_ranks.h"
#include "cli/job/node_answer.h"
#include "sys/io.h"

#define DEFAULT_TIMEOUT (30 * SECOND)
#define DEFAULT_VIA "ssh -o BatchMode=yes {}"
#define MAX_ASKED_AGAIN 64
#define MAX_REMARKS 8

struct inquiry {
    const char *id, *user_id;
    bool full;
    uint64_t timeout, asked_at;
    string_list hosts; /* that have yet to answer */
    answer_list answers;
    string_list chatter; /* what the commands said besides */
    char *slurm_id;
    uid_t owner;
    gid_t group;
};

static void inquiry_clear(struct inquiry *inquiry)
{
    string_list_clear(&inquiry->hosts);
    string_list_clear(&inquiry->chatter);
    free(inquiry->slurm_id);
    VEC_FOREACH(answer, &inquiry->answers)
        schema_clear(&node_answer_schema, answer);
    VEC_FREE(&inquiry->answers);
}

/* For a NULL program, the nodes are taken to have mlmon where this one has it. */
static void add_question(const struct inquiry *inquiry, const char *program,
                         struct command *command)
{
    AUTO_FREE char *own = io_read_link(AT_FDCWD, "/proc/self/exe");
    command_add_words(command,
                      program
                          ?: string_is_plain_word(own) ? own
                                                       : "mlmon",
                      "job", "--live", "--this-node", inquiry->full ? "--full" : NULL, NULL);
    if (inquiry->user_id)
        command_add_words(command, "--user", inquiry->user_id, NULL);
    command_add_words(command, "--", inquiry->slurm_id ?: inquiry->id, NULL);
}

/* One of the two may lack the domain. */
static bool is_same_host(const char *a, const char *b)
{
    const size_t length = strcspn(a, ".");
    return a[length] && strchr(b, '.')
               ? strcasecmp(a, b) == 0
               : length == strcspn(b, ".") && strncasecmp(a, b, length) == 0;
}

static void mark_answered(string_list *hosts, const char *host)
{
    for (size_t i = 0; i < hosts->count; i++) {
        if (is_same_host(hosts->items[i], host)) {
            free(hosts->items[i]);
            VEC_REMOVE(hosts, i);
            return;
        }
    }
}

static void ask(struct inquiry *inquiry, command_list *commands)
{
    commands_run(commands, inquiry->timeout);
    VEC_FOREACH(command, commands) {
        const size_t first = inquiry->answers.count;
        node_answers_decode(command->output.data, &inquiry->answers, &inquiry->chatter);
        for (size_t i = first; i < inquiry->answers.count; i++) {
            struct node_answer *answer = &inquiry->answers.items[i];
            if (command->host)
                string_replace(&answer->host, string_copy(command->host));
            mark_answered(&inquiry->hosts, answer->host);
        }
    }
    commands_clear(commands);
}

/* Runs one command. Returns its output, or else NULL, with that output among the chatter. */
static char *output_of(struct inquiry *inquiry, struct command *command)
{
    AUTO(commands_clear) command_list commands = {0};
    command = VEC_PUSH(&commands, *command);
    commands_run(&commands, inquiry->timeout);
    if (command->has_succeeded)
        return text_take(&command->output);
    node_answers_decode(command->output.data, &inquiry->answers, &inquiry->chatter);
    return NULL;
}

static bool find_slurm_job(struct inquiry *inquiry)
{
    struct command squeue = {0};
    if (!string_matches(inquiry->id, "[0-9s]*") || !string_is_plain_word(inquiry->id))
        return false;
    command_add_words(&squeue, "squeue", "--noheader", "--jobs", inquiry->id,
                      "--format=%A %U %G %N", NULL);
    AUTO_FREE char *output = output_of(inquiry, &squeue);
    char *rest = output;
    if (!output || strchr(output, '\n') != strrchr(output, '\n'))
        return false;
    const unsigned long number = strtoul(rest, &rest, 10);
    inquiry->owner = strtoul(rest, &rest, 10);
    inquiry->group = strtoul(rest, &rest, 10);
    if (!number || host_list_expand(rest, &inquiry->hosts)) {
        string_list_clear(&inquiry->hosts);
        return false;
    }
    inquiry->slurm_id = string_format("%lu", number);
    return true;
}

/* Only its owner may start a step in a job. For a NULL host, it runs on all. */
static void add_srun(const struct inquiry *inquiry, const char *host, command_list *commands)
{
    AUTO_FREE char *count = string_format("%zu", host ? 1 : inquiry->hosts.count);
    struct command *srun =
        VEC_PUSH(commands, (struct command){.host = string_copy(host),
                                            .uid = geteuid() ? 0 : inquiry->owner,
                                            .gid = inquiry->group});
    command_add_words(srun, "srun", "--overlap", "--jobid", inquiry->slurm_id, "--nodes", count,
                      "--ntasks", count, "--ntasks-per-node=1", "--cpu-bind=none", "--mpi=none",
                      "--kill-on-bad-exit=0", "--wait=0", "--chdir=/", "--job-name=mlmon",
                      "--quiet", host ? "--nodelist" : NULL, host, NULL);
    add_question(inquiry, NULL, srun);
}

/* Slurm passes a launch on from node to node, so one that is stuck can silence others. */
static void ask_through_slurm(struct inquiry *inquiry)
{
    command_list commands = {0};
    add_srun(inquiry, NULL, &commands);
    ask(inquiry, &commands);
    if (inquiry->hosts.count < 2 || inquiry->hosts.count > MAX_ASKED_AGAIN)
        return;
    VEC_FOREACH(host, &inquiry->hosts)
        add_srun(inquiry, *host, &commands);
    ask(inquiry, &commands);
}

static void ask_through_kubernetes(struct inquiry *inquiry)
{
    struct command get = {0};
    command_add_words(
        &get, "kubectl", "get", "pods", "--all-namespaces", "--no-headers",
        "--selector=app.kubernetes.io/name=mlmon",
        "--output=custom-columns=A:.metadata.namespace,B:.metadata.name,C:.spec.nodeName", NULL);
    AUTO_FREE char *output = output_of(inquiry, &get);
    const bool asks_all = !inquiry->hosts.count;
    command_list commands = {0};
    for (char *lines = output, *line; (line = strsep(&lines, "\n"));) {
        const char *space = strtok_r(line, " ", &line), *pod = strtok_r(NULL, " ", &line),
                   *node = strtok_r(NULL, " ", &line);
        if (!string_is_plain_word(node) || strtok_r(NULL, " ", &line) ||
            !(asks_all || string_list_has(&inquiry->hosts, node)))
            continue;
        if (asks_all)
            VEC_PUSH(&inquiry->hosts, string_copy(node));
        struct command *exec = VEC_PUSH(&commands, (struct command){.host = string_copy(node)});
        command_add_words(exec, "kubectl", "exec", "--namespace", space, pod, "--", NULL);
        add_question(inquiry, "mlmon", exec);
    }
    ask(inquiry, &commands);
}

static void add_shell_command(const struct inquiry *inquiry, const char *via, const char *host,
                              command_list *commands)
{
    AUTO_TEXT struct text script = {0};
    for (const char *mark; host && (mark = strstr(via, "{}")); via = mark + strlen("{}"))
        text_format(&script, "%.*s%s", (int)(mark - via), via, host);
    text_format(&script, "%s \"$@\"", via);
    struct command *shell = VEC_PUSH(commands, (struct command){.host = string_copy(host)});
    command_add_words(shell, "/bin/sh", "-c", script.data, "sh", NULL);
    add_question(inquiry, NULL, shell);
}

static void ask_through_shell(struct inquiry *inquiry, const char *via)
{
    command_list commands = {0};
    if (!strstr(via, "{}"))
        add_shell_command(inquiry, via, NULL, &commands);
    else
        VEC_FOREACH(host, &inquiry->hosts)
            add_shell_command(inquiry, via, *host, &commands);
    ask(inquiry, &commands);
}

static bool take_answer(const struct inquiry *inquiry, struct node_answer *answer,
                        struct job_overview *job, struct sightings *sightings, bool is_first)
{
    if (!is_first && answer->uid != job->uid) {
        log_error("uids %u and %u both have a job '%s'; choose one with --user", job->uid,
                  answer->uid, job->id);
        return false;
    }
    job->uid = answer->uid;
    node_answer_give_ranks(answer, inquiry->asked_at, sightings);
    VEC_FOREACH(remark, &answer->remarks)
        if (job->remarks.count < MAX_REMARKS)
            VEC_PUSH(&job->remarks, string_format("%s: %s", answer->host, *remark));
    return true;
}

bool live_ask(const struct query *query, struct job_overview *job, struct sightings *sightings)
{
    const struct live_options *options = query->live;
    AUTO(inquiry_clear)
    struct inquiry inquiry = {job->id, query->user_id, query->full,
                              options->timeout ?: DEFAULT_TIMEOUT, clock_realtime()};
    const char *error = options->hosts ? host_list_expand(options->hosts, &inquiry.hosts) : NULL;
    if (error) {
        log_error("--hosts: %s", error);
        return false;
    }
    bool is_alone = false;
    if (string_equals(options->via, "kubectl"))
        ask_through_kubernetes(&inquiry);
    else if (options->via || options->hosts)
        ask_through_shell(&inquiry, options->via ?: DEFAULT_VIA);
    else if (find_slurm_job(&inquiry))
        ask_through_slurm(&inquiry);
    else
        is_alone = true;
    if (is_alone) {
        string_list_clear(&inquiry.chatter);
        ask_through_shell(&inquiry, "exec");
    }

    size_t nodes = 0;
    VEC_FOREACH(answer, &inquiry.answers)
        if (answer->process_count && !take_answer(&inquiry, answer, job, sightings, nodes++ == 0))
            return false;
    const char *advice =
        "only this node was asked, since Slurm runs no single job of that id: see --via";
    if (!sightings->ranks.count && !(inquiry.answers.count && inquiry.hosts.count)) {
        VEC_FOREACH(line, &inquiry.chatter)
            log_error("%s", *line + (string_starts_with(*line, "mlmon: ") ? strlen("mlmon: ") : 0));
        if (!inquiry.answers.count)
            log_error("no node has answered%s%s",
                      inquiry.hosts.count ? "; the first of them is " : "",
                      inquiry.hosts.count ? inquiry.hosts.items[0] : "");
        else if (nodes)
            log_error("job '%s' has no ranks: 'mlmon dump --job' shows its processes", job->id);
        else
            log_error("no node has a live job '%s'%s%s", job->id, is_alone ? "; " : "",
                      is_alone ? advice : "");
        return false;
    }
    if (is_alone && sightings->ranks.count < sightings->ranks.items->world_size)
        VEC_PUSH(&job->remarks, string_copy(advice));
    VEC_FOREACH(line, &inquiry.chatter)
        VEC_PUSH(&job->remarks, TAKE(*line));
    SWAP(job->silent_hosts, inquiry.hosts);
    return live_ranks_prepare(sightings, job);
}
