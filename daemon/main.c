#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "model/worker_protocol.h"
#include "worker/worker_main.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} verbs[] = {
    {"daemon", verb_daemon, "watch the whole node, and log incidents to the journal"},
    {"run", verb_run, "watch one command, and report on stderr"},
    {"list", verb_list, "list the incidents in the journal"},
    {"show", verb_show, "show one incident, with all of its threads"},
    {"job", verb_job, "show all ranks of a job side by side, across hosts"},
    {"dump", verb_dump, "show all threads of a live process, without stopping it"},
    {"profile", verb_profile, "show where a live job's time goes, and which rank is late"},
    {"top", verb_top, "show the processes of the node live, worst first"},
    {"trace", verb_trace, "show the stack at each call of a function"},
    {"doctor", verb_doctor, "check what works on this node, and give remedies"},
};

static int print_help(void)
{
    AUTO_TEXT struct text help = {0};
    text_add(&help, "usage: mlmon COMMAND [OPTION...]\n\n"
                    "Explains why a job hung, crashed or is slow.\n\n");
    ARRAY_FOREACH(verb, verbs)
        text_format(&help, "  %-9s%s\n", verb->name, verb->summary);
    text_add(&help,
             "\nmlmon COMMAND --help describes a command; mlmon --version gives the version.\n");
    return cli_print(help.data);
}

int main(int argc, char **argv)
{
    if (string_equals(argv[0], WORKER_NAME))
        _exit(worker_main(argc, argv)); /* exit handlers may need calls that it has given up */
    if (argc < 2)
        return cli_usage_error(NULL, "no command was given");
    if (string_matches(argv[1], "-h|--help|help"))
        return print_help();
    if (string_matches(argv[1], "-V|--version"))
        return cli_print("mlmon " MLMON_VERSION "\n");
    ARRAY_FOREACH(verb, verbs)
        if (string_equals(argv[1], verb->name))
            return verb->run(argc - 1, argv + 1);
    return cli_usage_error(NULL, "unknown %s %s", argv[1][0] == '-' ? "option" : "command",
                           argv[1]);
}
