/* mlmon dump: all threads of a live process. */
#include "base/log.h"
#include "cli/cli.h"
#include "cli/client.h"
#include "cli/dump/blocks.h"
#include "cli/dump/lone_dump.h"
#include "cli/private_service.h"

#define SECONDS_OF_A_SCAN 2

static const char help[] =
    "usage: mlmon dump [OPTION...] PID\n"
    "       mlmon dump --job [OPTION...] PID|ID\n"
    "\n"
    "Shows what every thread and asyncio task of a process is doing, without stopping it.\n"
    "Without root it needs the service, and a process that you could trace.\n"
    "\n"
    "      --job     show the whole job on this node, with equal ranks in one block\n"
    "      --why     show how mlmon judges that job, wait by wait, alarm or no alarm\n"
    "      --python  show Python frames only, which is quickest\n"
    "      --locals  the same, with the variables of the job's own frames\n"
    "      --full    fold and hide no frames, and add the C library's source lines\n"
    "      --json    print JSON\n"
    "  -h, --help    show this help\n";

static const struct option options[] = {
    {"job", no_argument, NULL, 'j'},    {"python", no_argument, NULL, 'P'},
    {"locals", no_argument, NULL, 'L'}, {"full", no_argument, NULL, 'F'},
    {"json", no_argument, NULL, 'J'},   {"why", no_argument, NULL, 'w'},
    {"help", no_argument, NULL, 'h'},   {0},
};

/* The service also knows the process's history. Root can do without it. */
static int read_process(uint32_t pid, enum dump_depth depth, struct process *process)
{
    AUTO_FREE char *refusal = NULL;
    const int result = client_dump(CONTROL_SOCKET, pid, depth, process, &refusal);
    if (result == 0)
        return 0;
    return geteuid() == 0 ? dump_process(pid, depth, process)
                          : cli_explain_service_error(result, refusal);
}

static int print_job(const char *name, enum dump_depth depth, struct text_style style,
                     bool wants_json)
{
    AUTO(job_dump_clear) struct job_dump job = {0};
    AUTO(job_members_clear) struct job_members members = {0};
    if (job_members_find(name, false, &members) < 0)
        return EXIT_FAILURE;
    job_dump_read(&members, depth, &job);
    if (!job.processes.count) {
        log_error("%s", job.remarks.items[0]);
        return EXIT_FAILURE;
    }
    if (wants_json)
        return cli_print_json(&job_dump_schema, &job);
    AUTO_TEXT struct text text = {0};
    report_job_dump(&text, &job, style);
    return cli_print(text.data);
}

static int print_explanation(uint32_t pid, bool wants_json)
{
    AUTO(node_clear) struct node node = {0};
    const char *socket_path = read_node_from_any_service(&node);
    if (!socket_path)
        return EXIT_FAILURE;
    /* A service of our own must first learn which processes are jobs. */
    const bool is_new = !string_equals(socket_path, CONTROL_SOCKET);
    if (is_new)
        sleep(SECONDS_OF_A_SCAN);
    struct explanation explanation = {0};
    AUTO_FREE char *refusal = NULL;
    const int result = client_why(socket_path, pid, &explanation, &refusal);
    if (result < 0) {
        cli_explain_service_error(result, refusal);
        return EXIT_FAILURE;
    }
    AUTO(string_list_clear) string_list lines = explanation.lines;
    if (wants_json)
        return cli_print_json(&explanation_schema, &explanation);
    AUTO_TEXT struct text text = {0};
    VEC_FOREACH(line, &lines) {
        AUTO_FREE char *printable = string_printable(*line);
        text_format(&text, "%s\n", string_or(printable, ""));
    }
    if (is_new)
        text_add(&text, "\nThe service is not running, so nothing is known of the job's past.\n");
    return cli_print(text.data);
}

int verb_dump(int argc, char **argv)
{
    struct text_style style = {.colour = cli_wants_colour(STDOUT_FILENO)};
    bool wants_json = false, wants_job = false, wants_why = false, wants_locals = false;
    for (int option; (option = cli_next_option(argc, argv, "h", options)) != -1;) {
        if (option == 'h')
            return cli_print(help);
        if (option == '?')
            return EXIT_USAGE;
        style.full |= option == 'F';
        style.is_python_only |= option == 'P' || option == 'L';
        wants_locals |= option == 'L';
        wants_json |= option == 'J';
        wants_job |= option == 'j';
        wants_why |= option == 'w';
    }
    uint32_t pid = 0;
    if (optind + 1 != argc)
        return cli_usage_error(argv[0], "give exactly one PID%s", wants_job ? " or job" : "");
    if ((!wants_job || wants_why) && !cli_parse_number(argv[0], "PID", argv[optind], &pid))
        return EXIT_USAGE;
    if (wants_why && (style.full || style.is_python_only))
        return cli_usage_error(argv[0],
                               "--why shows no stacks: leave out --full, --python and --locals");
    if (wants_why)
        return print_explanation(pid, wants_json);

    const enum dump_depth depth = wants_locals               ? DUMP_LOCALS
                                  : style.is_python_only     ? DUMP_PYTHON
                                  : style.full || wants_json ? DUMP_FULL
                                                             : DUMP_BRIEF;
    AUTO_FREE char *name = string_printable(argv[optind]);
    if (wants_job)
        return print_job(name, depth, style, wants_json);
    AUTO(process_clear) struct process process = {0};
    if (read_process(pid, depth, &process) < 0)
        return EXIT_FAILURE;
    if (style.is_python_only && !process.python_version && !process.remarks.count) {
        log_error("pid %u runs no Python: leave out %s", pid,
                  wants_locals ? "--locals" : "--python");
        return EXIT_FAILURE;
    }
    if (wants_json)
        return cli_print_json(&process_schema, &process);
    AUTO_TEXT struct text text = {0};
    report_process(&text, &process, style);
    return cli_print(text.data);
}
