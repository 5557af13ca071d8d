#include "model/gpu_fault.h"

static const char *const source_names[] = {"xid", "sxid", "bus", NULL};
static const char *const usual_cause_names[] = {"unknown", "job", "hardware", NULL};

static const struct field gpu_fault_fields[] = {
    FIELD(gpu_fault, source, ENUM, .names = source_names, .always = true),
    FIELD(gpu_fault, code, U32),
    FIELD(gpu_fault, pci, STRING),
    FIELD(gpu_fault, uuid, STRING),
    FIELD(gpu_fault, instance, STRING),
    FIELD(gpu_fault, pid, U32),
    FIELD(gpu_fault, comm, STRING),
    FIELD(gpu_fault, text, STRING),
    FIELD(gpu_fault, usual_cause, ENUM, .names = usual_cause_names, .always = true),
    FIELD(gpu_fault, id, STRING),
    FIELD(gpu_fault, age_ms, U64),
};
DEFINE_SCHEMA(gpu_fault);

static const struct field gpu_list_fields[] = {
    FIELD(gpu_list, gpus, LIST, .schema = &gpu_schema),
};
DEFINE_SCHEMA(gpu_list);

void gpu_fault_clear(struct gpu_fault *fault)
{
    schema_clear(&gpu_fault_schema, fault);
}

void gpu_list_clear(struct gpu_list *list)
{
    schema_clear(&gpu_list_schema, list);
}
