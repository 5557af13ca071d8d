/* The numbers are those of nverror.h in NVIDIA's open kernel modules. */
#include "base/text.h"
#include "diagnose/gpu.h"

#define XID_OFF_THE_BUS 79
#define CODES_PER_MEANING 3

static const char debug_job[] =
    "run the job under compute-sanitizer. If several programs fail on this GPU, test the GPU.";
static const char reset_gpu[] =
    "drain the node and reset the GPU. If it comes back, have the GPU replaced.";

static const struct {
    uint32_t codes[CODES_PER_MEANING];
    struct gpu_meaning meaning;
} xids[] = {
    {{13},
     {"gpu-exception", USUAL_CAUSE_JOB, true,
      "a kernel did something illegal, such as reading out of range", debug_job}},
    {{31},
     {"gpu-bad-address", USUAL_CAUSE_JOB, true,
      "a kernel or a copy used an address that is not valid", debug_job}},
    {{43},
     {"gpu-job-stopped", USUAL_CAUSE_JOB, true,
      "the GPU ended a program's work after a fault in it",
      "read the job's own error message. The GPU needs nothing."}},
    {{45},
     {"gpu-cleanup", USUAL_CAUSE_UNKNOWN, false,
      "the driver removed a program's work, as it does after a kill or an earlier fault",
      "nothing, unless another GPU error came just before."}},
    {{48, 95, 140},
     {"gpu-memory-error", USUAL_CAUSE_HARDWARE, true,
      "its memory had an error that ECC could not correct", reset_gpu}},
    {{94},
     {"gpu-memory-contained", USUAL_CAUSE_HARDWARE, true,
      "its memory had an error that could not be corrected, but harmed only one program",
      "restart that job, and reset the GPU when it is next idle."}},
    {{63},
     {"gpu-memory-remapped", USUAL_CAUSE_HARDWARE, false,
      "a bad piece of its memory was marked to be taken out of use",
      "reset the GPU when it is next idle."}},
    {{64},
     {"gpu-remap-failed", USUAL_CAUSE_HARDWARE, true,
      "a bad piece of its memory could not be taken out of use", reset_gpu}},
    {{92},
     {"gpu-memory-wearing", USUAL_CAUSE_HARDWARE, false, "ECC corrects its memory unusually often",
      "test the GPU when it is next idle."}},
    {{74},
     {"gpu-link-error", USUAL_CAUSE_HARDWARE, true, "an NVLink to another GPU or a switch failed",
      "drain the node, reset its GPUs, and check both ends of the link."}},
    {{XID_OFF_THE_BUS},
     {"gpu-off-bus", USUAL_CAUSE_HARDWARE, true, "it no longer answers on the PCI bus",
      "drain the node and reboot it; check the GPU's power, cooling and seating."}},
    {{62, 119, 120},
     {"gpu-firmware", USUAL_CAUSE_HARDWARE, true, "its firmware failed or stopped answering",
      "drain the node and reset the GPU. If it comes back, try another driver version."}},
    {{154},
     {"gpu-recovery-needed", USUAL_CAUSE_UNKNOWN, true,
      "the driver changed what it asks for to recover from another fault",
      "do what the driver's words say, and read the GPU error before this one."}},
};

static const struct gpu_meaning other_xid = {
    "gpu-xid", USUAL_CAUSE_UNKNOWN, true, "the driver reported an error that mlmon does not know",
    "look the number up in NVIDIA's Xid catalog."};
static const struct gpu_meaning fatal_sxid = {
    "nvswitch-fatal", USUAL_CAUSE_HARDWARE, true, "the switch between the GPUs had a fatal error",
    "drain the node, reset its GPUs and switches, and read Fabric Manager's log."};
static const struct gpu_meaning other_sxid = {
    "nvswitch-error", USUAL_CAUSE_HARDWARE, false,
    "the switch between the GPUs had an error that it does not call fatal",
    "if it goes on, read Fabric Manager's log."};

const struct gpu_meaning *gpu_meaning_of(const struct gpu_fault *fault)
{
    if (fault->source == GPU_FAULT_SXID)
        return string_starts_with(fault->text, "Fatal") ? &fatal_sxid : &other_sxid;
    const uint32_t wanted = fault->source == GPU_FAULT_BUS ? XID_OFF_THE_BUS : fault->code;
    ARRAY_FOREACH(xid, xids)
        ARRAY_FOREACH(code, xid->codes)
            if (*code && *code == wanted)
                return &xid->meaning;
    return &other_xid;
}

bool gpu_faults_are_twins(const struct gpu_fault *fault, const struct gpu_fault *other)
{
    return fault->source != other->source && string_equals(fault->pci, other->pci) &&
           gpu_meaning_of(fault) == gpu_meaning_of(other);
}
