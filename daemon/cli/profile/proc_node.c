#include "cli/profile/proc_node.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "service/process/jobs.h"
#include "sys/io.h"
#include "sys/proc_stat.h"
#include "worker/inspect/environment.h"

#define MAX_ENVIRONMENT_SIZE MIB

static void add_row(struct node *node, const char *path)
{
    AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_TEXT struct text status = {0}, variables = {0};
    struct stat owner;
    struct stat_line line;
    if (fstat(folder, &owner) < 0 || (geteuid() && owner.st_uid != geteuid()) ||
        io_read_file(folder, "stat", KIB, &status) < 0 || !status.data ||
        !proc_stat_parse(status.data, STAT_PARENT + 1, &line) || line.state == 'Z')
        return;
    struct node_row *row = VEC_PUSH(
        &node->rows, (struct node_row){strtoul(status.data, NULL, 10), line.fields[STAT_PARENT],
                                       owner.st_uid, string_printable(line.comm)});
    io_read_file(folder, "environ", MAX_ENVIRONMENT_SIZE, &variables);
    environment_identify(variables.data, variables.length, &row->identity);
}

/* A launcher and a wrapper have a rank's number too. So a rank is a process with no rank of its own
 * below it, and that only a wrapper has handed its number to. */
static void mark_helpers(struct node *node)
{
    VEC_FOREACH(row, &node->rows) {
        struct node_row *parent = (struct node_row *)node_find_row(node, row->parent_pid);
        row->identity.is_helper |=
            rank_is_of_batch_script(&row->identity) || string_matches(row->comm, WRAPPERS);
        if (!parent || !row->identity.rank || !parent->identity.rank)
            continue;
        if (!rank_is_inherited(&row->identity, &parent->identity))
            parent->identity.is_helper = true;
        else if (!string_matches(parent->comm, WRAPPERS))
            row->identity.is_helper = true;
    }
}

static int compare_pids(const void *left, const void *right)
{
    return COMPARE(((const struct node_row *)left)->pid, ((const struct node_row *)right)->pid);
}

void proc_node_read(struct node *node)
{
    AUTO(globfree) glob_t paths = {0};
    glob("/proc/[1-9]*", GLOB_NOSORT, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        if (strtol(path_base_name(paths.gl_pathv[i]), NULL, 10) != getpid())
            add_row(node, paths.gl_pathv[i]);
    VEC_SORT(&node->rows, compare_pids);
    mark_helpers(node);
}
