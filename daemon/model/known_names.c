#include "model/known_names.h"

#include "model/records.h"

#define BYTES_PER_RECORD (32 * KIB)

static const struct field named_address_fields[] = {
    FIELD(named_address, address, U64),
    FIELD(named_address, frames, OBJECT, .schema = &stack_schema),
};
static DEFINE_SCHEMA(named_address);

static const struct field named_file_fields[] = {
    FIELD(named_file, version, STRING),
    FIELD(named_file, addresses, LIST, .schema = &named_address_schema),
};
static DEFINE_SCHEMA(named_file);

static const struct field known_names_fields[] = {
    FIELD(known_names, files, LIST, .schema = &named_file_schema),
};
DEFINE_SCHEMA(known_names);

void known_names_write_records(const char *json, struct text *records)
{
    for (size_t size; (size = strnlen(json, BYTES_PER_RECORD)); json += size) {
        const struct record_header header = {RECORD_KNOWN_NAMES, sizeof(header) + size};
        text_append(records, &header, sizeof(header));
        text_append(records, json, size);
    }
}

bool known_names_read_records(struct cursor records, struct known_names *names)
{
    AUTO_TEXT struct text json = {0};
    for (struct record record; record_next(&records, &record);)
        if (record.header.type == RECORD_KNOWN_NAMES)
            text_append(&json, (const char *)record.bytes + sizeof(record.header),
                        record.header.size - sizeof(record.header));
    return schema_from_text(&known_names_schema, json.data, json.length, names) == 0;
}

void known_names_clear(struct known_names *names)
{
    schema_clear(&known_names_schema, names);
}
