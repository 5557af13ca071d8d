/* A library that would not load. */
#include "base/alloc.h"
#include "diagnose/verdict.h"

static const char gpu_libraries[] =
    "libcuda*|libcudnn*|libcublas*|libcufft*|libcurand*|libcusolver*|libcusparse*|libcupti*|"
    "libcufile*|libcutensor*|libnccl*|libnvidia-*|libnvrtc*|libnvinfer*|libnvJitLink*|"
    "libnvToolsExt*|"
    "libnvshmem*|libnvjpeg*|libnpp*|libamdhip*|libhip*|libhsa-*|librccl*|librocm*|librocblas*|"
    "libMIOpen*";

/* MKL, OpenMP and TBB try these at every start, and nearly every site lacks them. glibc tries the
 * last two as it looks up names. */
static const char routine_libraries[] =
    "libmemkind.so*|libarcher.so|libittnotify*|libirml.so*|libtcm.so*|libtbbbind*|"
    "libnss_*|libidn2.so*";
/* UCX tries each of its modules, and libibverbs two paths for each provider. What these lack means
 * nothing either. */
static const char probed_modules[] = "libuc[tms]_*|libucx_*|lib*-rdmav*.so";
/* A plugin of NCCL's that is broken, or was asked for by name, can explain a stuck network. Ray and
 * others ask for NVML to learn whether the node has GPUs. */
static const char optional_libraries[] = "libnccl-*|librccl-*|libnvidia-ml.so*";

bool diagnose_is_optional_load(const char *library)
{
    const char *name = path_base_name(library);
    return string_matches(name, routine_libraries) || string_matches(name, probed_modules) ||
           string_matches(name, optional_libraries);
}

static bool is_gpu_library(const char *path)
{
    return string_matches(path_base_name(path), gpu_libraries) && !diagnose_is_optional_load(path);
}

bool diagnose_is_gpu_load(const char *library, const char *reason)
{
    AUTO_FREE char *object = string_copy_n(reason, strcspn(reason, ":"));
    return !string_matches(path_base_name(library), probed_modules) &&
           (is_gpu_library(library) || is_gpu_library(object));
}

/* NCCL asks for one plugin of each kind, and most nodes have none. */
static bool is_absent_plugin(const struct failed_load *load)
{
    return string_matches(load->library, "lib[nr]ccl-*.so") &&
           !string_matches(load->library, "*-*-*") &&
           string_starts_with(load->reason, load->library) &&
           string_ends_with(load->reason, "No such file or directory");
}

void diagnose_drop_routine_loads(struct process *process)
{
    for (size_t i = process->failed_loads.count; i-- > 0;) {
        struct failed_load *load = &process->failed_loads.items[i];
        const char *name = path_base_name(load->library);
        if ((string_matches(name, routine_libraries) || string_matches(name, probed_modules) ||
             is_absent_plugin(load)) &&
            !diagnose_is_gpu_load(load->library, string_or(load->reason, ""))) {
            schema_clear(&failed_load_schema, load);
            VEC_REMOVE(&process->failed_loads, i);
        }
    }
}

static bool is_named_in(const char *words, const struct failed_load *load)
{
    return words && (strstr(words, path_base_name(load->library)) || strstr(words, load->reason));
}

/* Programs try optional libraries all the time, so one that gives another reason is believed. */
bool diagnose_exits_for_load(const struct process *process)
{
    const struct failed_load *load = process->failed_loads.items;
    bool is_named = is_named_in(process->exit.reason, load);
    VEC_FOREACH(exception, &process->exceptions) {
        is_named |= is_named_in(exception->message, load);
        VEC_FOREACH(line, &exception->lines)
            is_named |= is_named_in(*line, load);
    }
    return is_named || diagnose_is_gpu_load(load->library, load->reason) ||
           (!process->exceptions.count && !process->exit.reason);
}

static const struct {
    const char *reason, *cause, *next;
} meanings[] = {
    {"*No such file*", "library-missing",
     "install it, or add its folder to LD_LIBRARY_PATH or the loader's cache."},
    {"*undefined symbol*|*version*not found*", "library-mismatch",
     "it was built against other versions than those found: install matching ones."},
    {"*", "library-unusable", "check that file with ldd and file, and install it again."},
};

void diagnose_load_failure(struct incident *incident, int exit_code)
{
    const struct failed_load *failure = incident_subject(incident)->failed_loads.items;
    struct text why = {0};
    if (string_starts_with(failure->reason, failure->library))
        text_format(&why, "cannot load %s", failure->reason);
    else
        text_format(&why, "cannot load %s: %s", failure->library, failure->reason);
    if (exit_code)
        text_format(&why, "; the process then exited with status %d", exit_code);

    size_t i = 0;
    while (!string_matches(failure->reason, meanings[i].reason))
        i++;
    AUTO_FREE char *next = string_format(
        "%s%s", meanings[i].next, exit_code ? "" : " The job may be running without its GPU.");
    verdict_set(incident, CONFIDENCE_CERTAIN, meanings[i].cause, text_take(&why), next);
    verdict_finish(incident, INCIDENT_LOAD_FAILURE);
}
