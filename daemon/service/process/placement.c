#include "service/process/placement.h"

#include "base/alloc.h"
#include "base/text.h"

#define CONTAINER_ID_LENGTH 64
#define SLUID_LENGTH 14
#define POD_UID_LENGTH 36
#define STATIC_POD_UID_LENGTH 32

static const char hex_digits[] = "0123456789abcdef";

/* Bare, or after a runtime's prefix. The runtime's monitor has the id too, but is outside. */
static char *container_in(const char *name)
{
    for (const char *at = name; *at && !strstr(name, "conmon"); at++) {
        const size_t length = strspn(at, hex_digits);
        if (length == CONTAINER_ID_LENGTH && (at == name || at[-1] == '-' || at[-1] == ':'))
            return string_copy_n(at, length);
        at += length ? length - 1 : 0;
    }
    return NULL;
}

/* "pod<uid>", or under systemd "kubepods-burstable-pod<uid>.slice" with _ for -. */
static char *pod_in(const char *name)
{
    for (const char *at = name; (at = strstr(at, "pod")); at++) {
        const size_t length = strspn(at + strlen("pod"), "0123456789abcdef_-");
        if ((length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH) ||
            (at != name && at[-1] != '-'))
            continue;
        char *uid = string_copy_n(at + strlen("pod"), length);
        for (char *underscore = uid; (underscore = strchr(underscore, '_'));)
            *underscore = '-';
        return uid;
    }
    return NULL;
}

/* From 26.05 Slurm names a job's cgroup by this, and not by the job's number. */
static bool is_sluid(const char *name)
{
    return name[0] == 's' && strlen(name) == SLUID_LENGTH &&
           !name[1 + strspn(name + 1, "0123456789ABCDEFGHJKMNPQRSTVWXYZ")];
}

static void keep_first(char **slot, char *value)
{
    if (*slot)
        free(value);
    else
        *slot = value;
}

static const char *next_name(const char *names, const char *previous)
{
    const size_t at = previous ? previous + strlen(previous) + 1 - names : 0;
    const size_t length = strnlen(names + at, CGROUP_PATH_SIZE - at);
    return length && at + length < CGROUP_PATH_SIZE ? names + at : NULL;
}

/* Innermost name first. A user can name the cgroups below a delegated one, so for a job, a step
 * and a pod the outermost counts. */
static void read_path(const char *names, struct identity *found)
{
    AUTO(identity_clear) struct identity path = {0};
    bool is_slurm = false;
    for (const char *name = NULL; (name = next_name(names, name));) {
        char *pod = pod_in(name);
        is_slurm |= string_matches(name, "slurm|slurm_*|*slurmstepd.scope");
        if (string_matches(name, "job_[0-9]*") || is_sluid(name)) {
            string_replace(&path.job, is_sluid(name) ? NULL : string_copy(name + strlen("job_")));
            string_replace(&path.sluid, is_sluid(name) ? string_copy(name) : NULL);
        }
        if (string_matches(name, "step_?*"))
            string_replace(&path.step, string_copy(name + strlen("step_")));
        if (pod)
            string_replace(&path.pod, pod);
        keep_first(&path.container, container_in(name));
        keep_first(&path.unit,
                   string_matches(name, "*.service|*.scope") ? string_copy(name) : NULL);
    }
    if (!is_slurm) {
        string_replace(&path.job, NULL);
        string_replace(&path.step, NULL);
        string_replace(&path.sluid, NULL);
    }
    identity_complete(found, &path);
}

void placement_identify(const struct placement_record *placement, struct identity *identity)
{
    identity_clear(identity);
    ARRAY_FOREACH(names, placement->cgroups)
        read_path(*names, identity);
    for (uint32_t minor = 0; minor < GPU_MINORS; minor++)
        if (placement->gpus[minor / 64] >> minor % 64 & 1)
            VEC_PUSH(&identity->gpus, (struct gpu){minor});
}

void placement_list_cgroups(const struct placement_record *placement, string_list *paths)
{
    string_list_clear(paths);
    ARRAY_FOREACH(names, placement->cgroups) {
        char *path = NULL;
        for (const char *name = NULL; (name = next_name(*names, name));)
            string_replace(&path, string_format("/%s%s", name, string_or(path, "")));
        string_list_add(paths, path ?: string_copy("/"));
    }
}
