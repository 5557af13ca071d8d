#include "diagnose/slow/wording.h"

#include <stdio.h>

#include "base/duration.h"
#include "diagnose/slow/blame.h"

const struct use_words use_words[USE_COUNT] = {
    [USE_OWN] = {"slow-code", "its own code", "in",
                 "see what that call does, and whether every step needs it."},
    [USE_INPUT] = {"slow-input", "input", "waiting for input in",
                   "check the storage that it reads, or give the loader more workers."},
    [USE_RANKS] = {"slow-peers", "other ranks", "waiting for other ranks in",
                   "'mlmon job ID --live' looks for a late rank on other nodes; if there is none, "
                   "check the network."},
    [USE_GPU] = {"slow-gpu", "the GPU", "waiting for the GPU in",
                 "from the host, a slow GPU, a slow link and a late rank on another node look "
                 "alike. Try 'mlmon job ID --live', and then the GPUs' clocks in nvidia-smi."},
    [USE_GIL] = {"slow-gil", "the GIL", "waiting for the GIL, which another thread holds in",
                 "move that thread's work to a process of its own."},
    [USE_GARBAGE] =
        {"slow-gc", "garbage collection", "collecting garbage in",
         "keep fewer objects alive, collect less often, or call gc.freeze() after start-up."},
    [USE_CPU_QUEUE] =
        {"slow-cpu", "waiting for a CPU", "waiting for a CPU in",
         "see what else runs on its CPUs, and check its affinity and its cgroup's cpu.max."},
};

unsigned percent_of(double share)
{
    return (unsigned)(MIN(MAX(share, 0), 1) * 100 + 0.5);
}

void tell_use(struct text *text, enum time_use use, const char *path)
{
    AUTO_FREE char *line = path_own_line(path);
    text_format(text, "%s %s", use_words[use].doing, string_or(line, "an unknown place"));
}

void tell_shares(struct text *text, const struct slice *slice)
{
    unsigned percents[USE_COUNT];
    for (enum time_use use = 0; use < USE_COUNT; use++)
        percents[use] = percent_of(slice_share(slice, use));
    for (const char *lead = "";; lead = ", ") {
        enum time_use largest = USE_OWN;
        for (enum time_use use = 0; use < USE_COUNT; use++)
            largest = percents[use] > percents[largest] ? use : largest;
        if (!percents[largest])
            return;
        text_format(text, "%s%u%% %s", lead, TAKE(percents[largest]), use_words[largest].noun);
    }
}

struct step_text step_label(uint64_t step_us)
{
    struct step_text label;
    const bool is_short = step_us < SECOND - MILLISECOND / 2;
    if (step_us >= MINUTE)
        snprintf(label.text, sizeof(label.text), "%s", duration_format(step_us).text);
    else
        snprintf(label.text, sizeof(label.text), "%.3g%s",
                 (double)step_us / (double)(is_short ? MILLISECOND : SECOND),
                 is_short ? "ms" : "s");
    return label;
}
