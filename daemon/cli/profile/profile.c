/* mlmon profile: where a live job's time goes. */
#include <errno.h>
#include <fcntl.h>

#include "base/log.h"
#include "cli/cli.h"
#include "cli/profile/summary.h"
#include "diagnose/slow/sampling.h"
#include "format/flame_graph.h"
#include "sys/io.h"

#define DEFAULT_DURATION (10 * SECOND)
#define DEFAULT_RATE 100

static const char help[] =
    "usage: mlmon profile [OPTION...] PID\n"
    "       mlmon profile --job [OPTION...] PID|ID\n"
    "\n"
    "Samples a process and its children by the wall clock, without stopping them, and says\n"
    "where the time goes and which rank is late. Your own jobs need no root.\n"
    "\n"
    "      --job       sample the whole job on this node\n"
    "      --for TIME  sample for so long (default 10s, at most 10m)\n"
    "      --rate N    take N samples a second (default 100, at most 1000)\n"
    "      --python    read Python frames only, which is cheapest\n"
    "      --svg FILE  also draw a flame graph, with the ranks side by side\n"
    "      --folded    print folded stacks, for other tools\n"
    "      --json      print JSON\n"
    "  -h, --help      show this help\n";

static const struct option options[] = {
    {"job", no_argument, NULL, 'j'},
    {"for", required_argument, NULL, 'f'},
    {"rate", required_argument, NULL, 'r'},
    {"python", no_argument, NULL, 'P'},
    {"svg", required_argument, NULL, 's'},
    {"folded", no_argument, NULL, 'F'},
    {"json", no_argument, NULL, 'J'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct wishes {
    struct recording_options recording;
    const char *svg_path;
    bool wants_job, wants_folded, wants_json;
};

/* Returns the exit status, or -1 to go on. */
static int parse(int argc, char **argv, struct wishes *wishes)
{
    struct recording_options *recording = &wishes->recording;
    for (int option; (option = cli_next_option(argc, argv, "h", options)) != -1;) {
        if (option == 'h')
            return cli_print(help);
        if (option == '?' ||
            (option == 'f' &&
             !cli_parse_duration(argv[0], "--for", optarg, &recording->duration)) ||
            (option == 'r' && !cli_parse_number(argv[0], "--rate", optarg, &recording->rate)))
            return EXIT_USAGE;
        recording->wants_native &= option != 'P';
        wishes->svg_path = option == 's' ? optarg : wishes->svg_path;
        wishes->wants_job |= option == 'j';
        wishes->wants_folded |= option == 'F';
        wishes->wants_json |= option == 'J';
    }
    uint32_t pid;
    if (optind + 1 != argc || !*argv[optind])
        return cli_usage_error(argv[0], "give exactly one PID%s",
                               wishes->wants_job ? " or job" : "");
    if (!wishes->wants_job && !cli_parse_number(argv[0], "PID", argv[optind], &pid))
        return EXIT_USAGE;
    if (!recording->rate || recording->rate > MAX_RATE)
        return cli_usage_error(argv[0], "--rate must be from 1 to %d", MAX_RATE);
    if (recording->duration > LONGEST_PROFILE || recording->duration * recording->rate < SECOND)
        return cli_usage_error(argv[0],
                               "--for must be long enough for one sample, and at most 10m");
    if (wishes->wants_folded && wishes->wants_json)
        return cli_usage_error(argv[0], "choose either --folded or --json");
    return -1;
}

static int print(const struct profile *profile, const struct wishes *wishes)
{
    if (wishes->wants_json)
        return cli_print_json(&profile_schema, profile);
    if (!wishes->wants_folded)
        return summary_print(profile);
    AUTO_TEXT struct text text = {0};
    VEC_FOREACH(remark, &profile->remarks)
        log_warning("%s", *remark);
    flame_graph_fold(&text, profile);
    return cli_print(text.data);
}

/* An earlier picture stays until there is a new one. */
static int save_picture(const struct profile *profile, int fd, const char *path)
{
    AUTO_TEXT struct text svg = {0};
    flame_graph_draw(&svg, profile);
    const int result =
        ftruncate(fd, 0) < 0 && errno != EINVAL ? -errno : io_write_all(fd, svg.data, svg.length);
    return result < 0 ? log_failure(result, "cannot write %s: %m", path) : 0;
}

int verb_profile(int argc, char **argv)
{
    struct wishes wishes = {{DEFAULT_DURATION, DEFAULT_RATE, true, isatty(STDERR_FILENO)}};
    const int status = parse(argc, argv, &wishes);
    if (status >= 0)
        return status;
    AUTO_FREE char *name = string_printable(argv[optind]);
    AUTO(targets_clear) struct targets targets = {0};
    if (targets_find(name, wishes.wants_job, &targets) < 0)
        return EXIT_FAILURE;
    const bool is_new_file = wishes.svg_path && access(wishes.svg_path, F_OK) < 0;
    AUTO_CLOSE int picture =
        wishes.svg_path ? open(wishes.svg_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (wishes.svg_path && picture < 0) {
        log_failure(errno, "cannot write %s: %m", wishes.svg_path);
        return EXIT_FAILURE;
    }
    AUTO(timeline_list_clear) timeline_list timelines = {0};
    AUTO(profile_clear) struct profile profile = {0};
    recording_take(&targets, &wishes.recording, &timelines);
    summary_make(&targets, &wishes.recording, &timelines, &profile);
    if (!profile.processes.count) {
        log_error("%s", profile.remarks.items[0]);
        if (is_new_file)
            unlink(wishes.svg_path);
        return EXIT_FAILURE;
    }
    const int printed = print(&profile, &wishes);
    return picture >= 0 && save_picture(&profile, picture, wishes.svg_path) < 0 ? EXIT_FAILURE
                                                                                : printed;
}
