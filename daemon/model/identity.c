#include "model/identity.h"

#include "base/alloc.h"

static const struct field gpu_fields[] = {
    FIELD(gpu, minor, U32, .always = true),
    FIELD(gpu, uuid, STRING),
    FIELD(gpu, pci, STRING),
};
DEFINE_SCHEMA(gpu);

static const struct field identity_fields[] = {
    FIELD(identity, user, STRING),
    FIELD(identity, unit, STRING),
    FIELD(identity, job, STRING, .is_verbatim = true),
    FIELD(identity, step, STRING),
    FIELD(identity, job_id, STRING),
    FIELD(identity, pod, STRING),
    FIELD(identity, container, STRING),
    FIELD(identity, rank, STRING),
    FIELD(identity, rank_variable, STRING),
    FIELD(identity, is_helper, BOOL),
    FIELD(identity, local_rank, STRING),
    FIELD(identity, local_size, U32),
    FIELD(identity, world_size, U32),
    FIELD(identity, gpus, LIST, .schema = &gpu_schema),
    FIELD(identity, array_task, STRING),
    FIELD(identity, sluid, STRING),
    FIELD(identity, rendezvous, STRING),
};
DEFINE_SCHEMA(identity);

void identity_clear(struct identity *identity)
{
    schema_clear(&identity_schema, identity);
}

void identity_complete(struct identity *identity, const struct identity *other)
{
    ARRAY_FOREACH(field, identity_fields) {
        char **own = (char **)((char *)identity + field->offset);
        if (field->type == FIELD_STRING && !*own)
            *own = string_copy(*(char *const *)((const char *)other + field->offset));
    }
    identity->is_helper |= other->is_helper;
    identity->world_size = identity->world_size ?: other->world_size;
    identity->local_size = identity->local_size ?: other->local_size;
    if (!identity->gpus.count)
        VEC_FOREACH(gpu, &other->gpus)
            schema_copy(&gpu_schema, gpu, VEC_PUSH(&identity->gpus, (struct gpu){0}));
}

char *gpu_name(const struct gpu *gpu)
{
    return string_copy(gpu->uuid ?: gpu->pci) ?: string_format("nvidia%u", gpu->minor);
}
