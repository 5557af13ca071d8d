/* mlmon top: the node, live. */
#include <locale.h>

#include "cli/cli.h"
#include "cli/private_service.h"
#include "cli/top/live.h"
#include "cli/top/plain.h"

static const char help[] =
    "usage: mlmon top [OPTION...]\n"
    "\n"
    "Shows the node's jobs live, worst first, and its recent incidents. ? lists the keys.\n"
    "Without root it needs the service, and shows your own processes.\n"
    "\n"
    "      --processes  one row for each process, and not for each job\n"
    "      --once       print one screen as text, as it does without a terminal\n"
    "      --json       print it once as JSON, which has a row for each process\n"
    "  -h, --help       show this help\n";

static const struct option options[] = {
    {"processes", no_argument, NULL, 'P'},
    {"once", no_argument, NULL, '1'},
    {"json", no_argument, NULL, 'J'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static int print_node(const struct node *node, bool is_by_process, bool wants_json)
{
    if (wants_json)
        return cli_print_json(&node_schema, node);
    AUTO_TEXT struct text text = {0};
    plain_add_node(&text, node, is_by_process, cli_wants_colour(STDOUT_FILENO));
    return cli_print(text.data);
}

int verb_top(int argc, char **argv)
{
    bool is_live =
        isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !string_equals(getenv("TERM"), "dumb");
    bool wants_json = false, is_by_process = false;
    for (int option; (option = cli_next_option(argc, argv, "h", options)) != -1;) {
        if (option == 'h')
            return cli_print(help);
        if (option == '?')
            return EXIT_USAGE;
        wants_json |= option == 'J';
        is_by_process |= option == 'P';
        is_live &= option == 'P';
    }
    if (optind != argc)
        return cli_usage_error(argv[0], "unexpected argument '%s'", argv[optind]);

    AUTO(node_clear) struct node node = {0};
    const char *socket_path = read_node_from_any_service(&node);
    if (!socket_path)
        return EXIT_FAILURE;
    setlocale(LC_CTYPE, "");
    if (!is_live)
        return print_node(&node, is_by_process, wants_json);
    return live_run(socket_path, TAKE(node), is_by_process, cli_wants_colour(STDOUT_FILENO)) < 0
               ? EXIT_FAILURE
               : EXIT_SUCCESS;
}
