#include "model/survey.h"

static const struct field loader_offsets_fields[] = {
    FIELD(loader_offsets, dlopen, U64),
    FIELD(loader_offsets, dlmopen, U64),
    FIELD(loader_offsets, signal_exception, U64),
    FIELD(loader_offsets, signal_error, U64),
};
static DEFINE_SCHEMA(loader_offsets);

static const struct field survey_fields[] = {
    FIELD(survey, loader, OBJECT, .schema = &loader_offsets_schema),
};
DEFINE_SCHEMA(survey);
