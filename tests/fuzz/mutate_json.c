#include <json-c/json.h>

#include "fuzz.h"

#define MAX_STRING_GROWTH 64

DEFINE_POINTER_CLEANUP(struct json_object *, json_object_put)

static size_t below(unsigned *seed, size_t bound)
{
    return rand_r(seed) % bound;
}

static struct json_object *other_string(struct json_object *old)
{
    const size_t length = json_object_get_string_len(old);
    AUTO_FREE char *bytes = alloc_zeroed(length + MAX_STRING_GROWTH, 1);
    if (length)
        memcpy(bytes, json_object_get_string(old), length);
    return json_object_new_string_len(
        bytes, LLVMFuzzerMutate((uint8_t *)bytes, length, length + MAX_STRING_GROWTH));
}

/* Small ones are likely to be the pid, the tid or the index of something else. */
static struct json_object *other_number(unsigned *seed)
{
    const uint64_t choices[] = {below(seed, 16), below(seed, 16), rand_r(seed),
                                UINT64_MAX >> below(seed, 64)};
    return json_object_new_uint64(choices[below(seed, ARRAY_SIZE(choices))]);
}

static struct json_object *any_name(const char *const *names, unsigned *seed)
{
    size_t count = 1;
    while (names[count])
        count++;
    return json_object_new_string(names[below(seed, count)]);
}

static struct json_object *other_object(const struct schema *schema, struct json_object *old,
                                        unsigned *seed);

static struct json_object *other_list(const struct field *field, struct json_object *old,
                                      unsigned *seed)
{
    struct json_object *list =
        json_object_is_type(old, json_type_array) ? json_object_get(old) : json_object_new_array();
    const size_t count = json_object_array_length(list), index = count ? below(seed, count) : 0;
    struct json_object *item = NULL;
    if (json_object_array_get_idx(list, index))
        json_object_deep_copy(json_object_array_get_idx(list, index), &item, NULL);
    const size_t choice = below(seed, 16);
    if (choice == 0)
        json_object_array_del_idx(list, index, 1);
    else
        json_object_array_put_idx(list, choice < 3 ? count : index,
                                  field->schema ? other_object(field->schema, item, seed)
                                                : other_string(item));
    json_object_put(item);
    return list;
}

static struct json_object *other_value(const struct field *field, struct json_object *old,
                                       unsigned *seed)
{
    switch (field->type) {
    case FIELD_STRING:
    case FIELD_HEX:
        return other_string(old);
    case FIELD_BOOL:
        return json_object_new_boolean(!json_object_get_boolean(old));
    case FIELD_U32:
    case FIELD_U64:
        return other_number(seed);
    case FIELD_ENUM:
        return any_name(field->names, seed);
    case FIELD_OBJECT:
        return other_object(field->schema, old, seed);
    default:
        return other_list(field, old, seed);
    }
}

/* Most of a report lies deep, so fields that lead further in get several chances. */
static const struct field *any_field(const struct schema *schema, struct json_object *object,
                                     unsigned *seed)
{
    for (size_t chances = below(seed, 2) * 2 * schema->field_count;; chances--) {
        const struct field *field = &schema->fields[below(seed, schema->field_count)];
        if (!chances || (field->schema && json_object_object_get(object, field->key)))
            return field;
    }
}

static struct json_object *other_object(const struct schema *schema, struct json_object *old,
                                        unsigned *seed)
{
    struct json_object *object = json_object_is_type(old, json_type_object)
                                     ? json_object_get(old)
                                     : json_object_new_object();
    const struct field *field = any_field(schema, object, seed);
    if (below(seed, 16) == 0)
        json_object_object_del(object, field->key);
    else
        json_object_object_add(
            object, field->key,
            other_value(field, json_object_object_get(object, field->key), seed));
    return object;
}

size_t mutate_json_lines(const struct schema *schema, uint8_t *data, size_t size, size_t max_size,
                         unsigned seed)
{
    if (!size || below(&seed, 8) == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    size_t start = below(&seed, size), end = start;
    while (start > 0 && data[start - 1] != '\n')
        start--;
    while (end < size && data[end] != '\n')
        end++;
    AUTO_FREE char *line = input_string(data + start, end - start);
    AUTO(json_object_putp) struct json_object *old = json_tokener_parse(line);
    AUTO(json_object_putp) struct json_object *changed = other_object(schema, old, &seed);

    AUTO_TEXT struct text text = {0};
    const bool keeps_old_line = below(&seed, 32) == 0;
    text_append(&text, data, keeps_old_line ? end : start);
    text_add(&text, keeps_old_line ? "\n" : "");
    text_add(&text, json_object_to_json_string_ext(changed, JSON_C_TO_STRING_NOSLASHESCAPE));
    text_append(&text, data + end, size - end);
    if (text.length > max_size)
        return LLVMFuzzerMutate(data, size, max_size);
    memcpy(data, text.data, text.length);
    return text.length;
}
