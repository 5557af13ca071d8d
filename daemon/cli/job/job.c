/* mlmon job: all ranks of a job side by side, across hosts. */
#include "base/alloc.h"
#include "base/log.h"
#include "cli/cli.h"
#include "cli/job/choice.h"
#include "cli/job/job_text.h"
#include "cli/job/live.h"
#include "cli/job/node_answer.h"
#include "cli/query.h"
#include "journal/stored.h"

static const char help[] =
    "usage: mlmon job [OPTION...] [ID]\n"
    "\n"
    "Tells what failed first in a job and what followed, names the odd rank, and merges the\n"
    "ranks' stacks into one tree. Give -D the journals of all its hosts. With no ID it is your\n"
    "latest job in trouble, or for root anybody's.\n"
    "\n"
    "      --pid PID         the job of this process, live or dead\n"
    "      --full            every event, frame and rank, with whole names and "
    "paths\n"
    "      --live            ask the job's nodes now, through srun, in place of the journal\n"
    "      --via COMMAND     reach them with this: 'pdsh -w gpu[1-8]', 'ssh {}' or kubectl\n"
    "      --hosts LIST      the nodes to ask, as in gpu[01-08],gpu12; each replaces the {}\n"
    "      --timeout TIME    how long they have to answer (default 30s)\n"
    "      --this-node       print only this node's answer, which is what --live runs "
    "there\n" QUERY_COMMON_HELP;

/* Explains a failure itself. */
static bool read_job(const struct query *query, struct job_overview *job,
                     struct sightings *sightings)
{
    AUTO(reader_closep) struct reader *reader = NULL;
    if (query_open(query, &reader) < 0)
        return false;
    AUTO(incident_row_clear) struct incident_row row = {0};
    size_t count = 0, damaged = 0;
    int result;
    while ((result = query_next(reader, &row)) > 0) {
        /* Any user's job can give itself any id. */
        const uint32_t uid = strtoul(string_or(row.uid, "0"), NULL, 10);
        if (count++ && uid != job->uid) {
            log_error("uids %u and %u both have a job '%s'; choose one with --user", job->uid, uid,
                      job->id);
            return false;
        }
        job->uid = uid;
        AUTO(stored_clear) struct stored_incident stored = stored_read(reader, &row);
        AUTO(incident_clear) struct incident incident = {0};
        if (!stored_parse(&stored, &incident)) {
            damaged++;
            continue;
        }
        sightings_add(sightings, &incident, query->full);
        story_add(&job->story, &incident);
    }
    if (damaged)
        VEC_PUSH(&job->remarks,
                 string_format("left out %zu report%s: damaged, or from a later mlmon", damaged,
                               plural(damaged)));
    if (result == 0 && !count)
        log_error("no incidents of job '%s' match; other hosts' journals need -D or --file, "
                  "and an array's task is named as in 9_3",
                  job->id);
    return result == 0 && count;
}

static int print_job(const struct query *query, const struct job_overview *job)
{
    if (query->json != JSON_OFF)
        return query_print_json(query, schema_to_json(&job_overview_schema, job));
    AUTO_TEXT struct text text = {0};
    report_job(&text, job,
               (struct text_style){.colour = cli_wants_colour(STDOUT_FILENO), .full = query->full});
    return cli_print(text.data);
}

static int print_live_job(struct query *query, const char *verb, const char *given)
{
    const struct live_options *live = query->live;
    AUTO(job_overview_clear)
    struct job_overview job = {.id = given ? string_printable(given) : job_choose(query),
                               .is_live = true};
    if (!job.id)
        return EXIT_FAILURE;
    if (live->is_this_node)
        return node_answer_print(job.id, query->user_id, query->full);
    /* A remote shell reads the command again. */
    if ((live->via || live->hosts) && !string_is_plain_word(job.id))
        return cli_usage_error(
            verb, "with --via and --hosts an ID may have only letters, digits and _./:@+-");
    if (live->via && strstr(live->via, "{}") && !live->hosts)
        return cli_usage_error(verb, "--via has a {}, so it needs --hosts");
    AUTO(sightings_clear) struct sightings sightings = {0};
    if (!live_ask(query, &job, &sightings))
        return EXIT_FAILURE;
    job_overview_merge(&job, &sightings);
    return print_job(query, &job);
}

int verb_job(int argc, char **argv)
{
    AUTO(query_clear)
    struct query query = {.live = &(struct live_options){0}, .reads_reports = true};
    struct incident_filter *filter = &query.filter;
    int status;
    if (!query_parse(&query, argc, argv, help, &status))
        return status;
    if (optind < argc && !*argv[optind])
        return cli_usage_error(argv[0], "the ID is empty");
    if (optind < argc && filter->pid)
        return cli_usage_error(argv[0], "give an ID or --pid, not both");
    if (optind + 1 < argc)
        return cli_usage_error(argv[0], "job takes one ID, but '%s' follows it", argv[optind + 1]);
    /* Ranks that these hid would seem to have left no record. */
    if (filter->job || filter->kind || filter->host || filter->latest || filter->priorities)
        return cli_usage_error(argv[0], "job takes no --job, --kind, --host, -p or -n");

    if (query.live->is_on)
        return print_live_job(&query, argv[0], optind < argc ? argv[optind] : NULL);

    struct kept_exports kept = {0};
    query.kept = optind < argc ? NULL : &kept;
    AUTO(job_overview_clear)
    struct job_overview job = {.id = optind < argc ? string_printable(argv[optind])
                                                   : job_choose(&query)};
    AUTO(sightings_clear) struct sightings sightings = {0};
    filter->job = job.id;
    const bool is_read = job.id && read_job(&query, &job, &sightings);
    export_clear(&kept.entries);
    if (!is_read)
        return EXIT_FAILURE;
    story_condense(&job.story);
    job_overview_merge(&job, &sightings);
    return print_job(&query, &job);
}
