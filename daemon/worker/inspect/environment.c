#include "worker/inspect/environment.h"

#include "base/alloc.h"
#include "base/text.h"

#define MAX_ENVIRONMENT_SIZE MIB
#define MAX_VALUE_LENGTH 128
#define MAX_DIGITS 9

/* The innermost launcher first. */
static const struct {
    const char *rank, *world_size, *local_rank, *local_size, *other_local_size;
} launchers[] = {
    {"RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "LOCAL_SIZE" /* DeepSpeed */},
    {"LOCAL_RANK", "WORLD_SIZE", "LOCAL_RANK"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_NTASKS"},
};

static const char *const job_variables[] = {
    "SLURM_JOB_ID", "MLMON_JOB", "PBS_JOBID", "LSB_JOBID", "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE"};

/* NULL if it is unset or empty. */
static char *value_of(const char *variables, size_t size, const char *name)
{
    const size_t skip = strlen(name) + strlen("=");
    for (size_t at = 0, length; at < size; at += length + 1) {
        const char *variable = variables + at;
        length = strnlen(variable, size - at);
        if (length > skip && variable[skip - 1] == '=' && memcmp(variable, name, skip - 1) == 0)
            return string_copy_n(variable + skip, MIN(length - skip, MAX_VALUE_LENGTH));
    }
    return NULL;
}

/* -1 unless it is a whole number. */
static long number_of(const char *variables, size_t size, const char *name)
{
    AUTO_FREE char *value = name ? value_of(variables, size, name) : NULL;
    if (!value || strlen(value) > MAX_DIGITS || value[strspn(value, "0123456789")])
        return -1;
    return strtol(value, NULL, 10);
}

/* Kubeflow gives a job no id, but names its first pod as the master. */
static void identify_master(const char *variables, size_t size, struct identity *identity)
{
    AUTO_FREE char *address =
        value_of(variables, size, "MASTER_ADDR") ?: value_of(variables, size, "PET_MASTER_ADDR");
    AUTO_FREE char *port = value_of(variables, size, "MASTER_PORT");
    AUTO_FREE char *cluster = value_of(variables, size, "KUBERNETES_SERVICE_HOST");
    if (address && port)
        identity->rendezvous = string_format("%s:%s", address, port);
    if (cluster && !identity->job && !string_matches(address, LOOPBACK_NAMES))
        identity->job = TAKE(address);
}

void environment_identify(const char *variables, size_t size, struct identity *identity)
{
    ARRAY_FOREACH(name, job_variables) {
        AUTO_FREE char *job = identity->job ? NULL : value_of(variables, size, *name);
        if (job && !string_equals(job, "none")) /* torchrun's default */
            identity->job = TAKE(job);
    }
    identify_master(variables, size, identity);
    identity->step = value_of(variables, size, "SLURM_STEP_ID");
    const long array = number_of(variables, size, "SLURM_ARRAY_JOB_ID");
    const long task = number_of(variables, size, "SLURM_ARRAY_TASK_ID");
    if (array >= 0 && task >= 0)
        identity->array_task = string_format("%ld_%ld", array, task);
    ARRAY_FOREACH(launcher, launchers) {
        const long rank = number_of(variables, size, launcher->rank);
        /* Lightning gives only a local rank, which is the job's on the first node. */
        if (rank < 0 || (string_equals(launcher->rank, "LOCAL_RANK") &&
                         number_of(variables, size, "NODE_RANK") != 0))
            continue;
        const long world_size = number_of(variables, size, launcher->world_size);
        const long local_rank = number_of(variables, size, launcher->local_rank);
        const long local_size = number_of(variables, size, launcher->local_size);
        identity->rank = string_format("%ld", rank);
        identity->rank_variable = string_copy(launcher->rank);
        identity->local_rank = local_rank < 0 ? NULL : string_format("%ld", local_rank);
        identity->world_size = MAX(world_size, 0);
        identity->local_size = local_size > 0
                                   ? local_size
                                   : MAX(number_of(variables, size, launcher->other_local_size), 0);
        return;
    }
}

void inspect_environment(struct snapshot *snapshot, struct identity *identity)
{
    const uint64_t start = snapshot->process.environment_start;
    const size_t size = MIN(snapshot->process.environment_end - start, MAX_ENVIRONMENT_SIZE);
    AUTO_FREE char *variables = alloc_zeroed(size, 1);
    /* By pages, since some can be missing. */
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, SMALLEST_PAGE - (start + done) % SMALLEST_PAGE);
        memory_read(&snapshot->memory, start + done, variables + done, part);
    }
    environment_identify(variables, size, identity);
}
