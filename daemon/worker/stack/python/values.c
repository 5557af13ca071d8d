#include "worker/stack/python/values.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "model/secrets/secrets.h"
#include "worker/stack/python/references.h"

#define WORD 8ULL
#define ITEMS_SHOWN 6
#define MAX_DEPTH 2
#define MAX_ENTRIES 64 /* of a dict, whose deleted ones count too */
#define MAX_DIMENSIONS 8
#define NEGATIVE_TAG 2

/* A TensorImpl has the count of its sizes, room for 5 of those and 5 strides, its offset, and then
 * the count of its elements. Releases differ in what comes before. */
enum {
    FIRST_SIZES = 7 * WORD,
    LAST_SIZES = 12 * WORD,
    INLINE_SIZES = 5,
    ELEMENTS = (2 + 2 * INLINE_SIZES) * WORD,
};

/* Programs name their variables more freely than their settings. But a model has tokens too, so
 * such a name hides only strings that are no short word or marker. */
#define HINTS_OF_A_SECRET                                                                          \
    "*secret*|*passw*|*api_key*|*apikey*|*bearer*|*credential*|*token|*tokens|*token_*|auth|auth_" \
    "*"
#define SHORTEST_HINTED 6

/* What the names around a value say of it. */
enum secrecy {
    OPEN,
    HINTED,
    SECRET,
};

static void add_value(struct text *text, struct heap heap, enum secrecy secrecy, uint64_t object,
                      int depth);

/* The masking is asked about a made-up value, since a list under such a name is secret as a whole.
 */
static enum secrecy secrecy_of(const char *name)
{
    if (!name)
        return OPEN;
    AUTO_FREE char *sample = string_format("%s='a1b2c3d4e5'", name), *lower = string_lower(name);
    AUTO_FREE char *masked = secrets_mask(sample, false);
    return !strstr(masked, "a1b2c3d4e5")              ? SECRET
           : string_matches(lower, HINTS_OF_A_SECRET) ? HINTED
                                                      : OPEN;
}

/* NULL unless it is a str or a bytes. */
static char *text_of(struct heap heap, uint64_t object)
{
    size_t size;
    return object_is(heap, object, "str") ? heap_string(heap, object)
           : object_is(heap, object, "bytes")
               ? (char *)heap_bytes(heap, object, MAX_VALUE_BYTES, &size)
               : NULL;
}

static void add_integer(struct text *text, struct heap heap, uint64_t object)
{
    const int64_t size = (int64_t)heap_word(heap, object_fields(heap, object));
    const bool has_tag = heap.layout->version >= PYTHON_VERSION(3, 12);
    const bool is_negative = has_tag ? (size & 3) == NEGATIVE_TAG : size < 0;
    const uint64_t digits = has_tag       ? (uint64_t)size >> 3
                            : is_negative ? -(uint64_t)size
                                          : (uint64_t)size;
    unsigned __int128 number = 0;
    for (uint64_t i = MIN(digits, 3); i-- > 0;)
        number = number << 30 |
                 heap_field(heap, object_fields(heap, object) + WORD + i * sizeof(uint32_t),
                            sizeof(uint32_t));
    if (digits > 3 || number > UINT64_MAX)
        text_add(text, "<a large int>");
    else
        text_format(text, "%s%" PRIu64, is_negative ? "-" : "", (uint64_t)number);
}

static void add_string(struct text *text, struct heap heap, enum secrecy secrecy, uint64_t object)
{
    AUTO_FREE char *string = heap_string(heap, object) ?: string_copy("?");
    secrets_mask_in_place(&string, string_ends_with(string, "..."));
    if (secrecy == HINTED && strlen(string) >= SHORTEST_HINTED &&
        !string_matches(string, "<*>|\\[*\\]"))
        text_add(text, "***");
    else
        text_format(text, "'%s'", string);
}

static void add_shape(struct text *text, struct heap heap, uint64_t sizes, uint64_t count)
{
    text_add(text, " of shape [");
    for (uint64_t i = 0; i < MIN(count, MAX_DIMENSIONS); i++)
        text_format(text, "%s%" PRIu64, i ? ", " : "", heap_word(heap, sizes + i * WORD));
    text_add(text, count > MAX_DIMENSIONS ? ", ...]" : "]");
}

/* The sizes are believed if they multiply to the count of elements. Other words can pass for a
 * scalar's, so that is tried last. */
static void add_tensor_shape(struct text *text, struct heap heap, uint64_t object)
{
    const uint64_t first = heap_word(heap, object_fields(heap, object));
    /* Before 2.10, a flag of one byte comes before the pointer. */
    const uint64_t tensor = heap_word(heap, heap_word(heap, first)) && first % WORD == 0
                                ? first
                                : heap_word(heap, object_fields(heap, object) + WORD);
    bool may_be_scalar = false;
    for (uint64_t at = tensor + FIRST_SIZES; at <= tensor + LAST_SIZES; at += WORD) {
        const uint64_t count = heap_word(heap, at);
        const uint64_t sizes = count > INLINE_SIZES ? heap_word(heap, at + WORD) : at + WORD;
        uint64_t elements = 1;
        for (uint64_t i = 0; i < MIN(count, MAX_DIMENSIONS); i++)
            elements *= heap_word(heap, sizes + i * WORD);
        if (count > MAX_DIMENSIONS || elements != heap_word(heap, at + ELEMENTS))
            continue;
        may_be_scalar = true;
        if (count) {
            add_shape(text, heap, sizes, count);
            return;
        }
    }
    if (may_be_scalar)
        add_shape(text, heap, 0, 0);
}

/* A list of strings may be a command, or a name and its value. `words` has those before it. */
static enum secrecy secrecy_of_item(struct text *words, const char *item)
{
    if (!item)
        return OPEN;
    const char *before = words->length ? strrchr(words->data, *BETWEEN_ARGUMENTS) + 1 : NULL;
    const enum secrecy by_name = *item == '-' ? OPEN : secrecy_of(before);
    text_format(words, BETWEEN_ARGUMENTS "%s", item);
    AUTO_FREE char *command = secrets_mask(words->data + 1, false);
    return string_ends_with(command, BETWEEN_ARGUMENTS "***") ? SECRET : by_name;
}

static void add_sequence(struct text *text, struct heap heap, enum secrecy secrecy, uint64_t object,
                         bool is_list, int depth)
{
    const uint64_t count = sequence_length(heap, object);
    const uint64_t items = is_list ? heap_word(heap, object + heap.layout->list_items)
                                   : object + heap.layout->tuple_items;
    AUTO_TEXT struct text words = {0};
    text_add(text, is_list ? "[" : "(");
    for (uint64_t i = 0; i < MIN(count, ITEMS_SHOWN); i++) {
        const uint64_t item = heap_word(heap, items + i * WORD);
        text_add(text, i ? ", " : "");
        AUTO_FREE char *word = text_of(heap, item);
        const enum secrecy own = secrecy_of_item(&words, word);
        add_value(text, heap, MAX(secrecy, own), item, depth + 1);
    }
    if (count > ITEMS_SHOWN)
        text_format(text, ", ... %" PRIu64 " in all", count);
    text_add(text, is_list ? "]" : ")");
}

/* Kubernetes and others write a variable as {'name': ..., 'value': ...}. */
static void add_dict(struct text *text, struct heap heap, enum secrecy secrecy, uint64_t object,
                     int depth)
{
    item_list items = {0};
    const uint64_t count = sequence_length(heap, object);
    dict_list(heap, object, MAX_ENTRIES, &items);
    text_add(text, "{");
    for (size_t i = 0; i < MIN(items.count, ITEMS_SHOWN); i++) {
        const struct item item = items.items[i];
        AUTO_FREE char *key = text_of(heap, item.key);
        if (i && string_matches(key, "[Vv]alue"))
            string_replace(&key, text_of(heap, items.items[i - 1].value));
        const enum secrecy own = secrecy_of(key);
        text_add(text, i ? ", " : "");
        add_value(text, heap, OPEN, item.key, MAX_DEPTH);
        text_add(text, ": ");
        add_value(text, heap, MAX(secrecy, own), item.value, depth + 1);
    }
    if (count > MIN(items.count, ITEMS_SHOWN))
        text_format(text, "%s... %" PRIu64 " in all", items.count ? ", " : "", count);
    text_add(text, "}");
    VEC_FREE(&items);
}

/* NumPy's array has its data, the count of its sizes, and then those. */
static void add_summary(struct text *text, struct heap heap, const char *type, uint64_t object)
{
    const uint64_t fields = object_fields(heap, object);
    text_format(text, "<%s", string_or(type, "unreadable"));
    if (string_matches(type, "Tensor|Parameter"))
        add_tensor_shape(text, heap, object);
    else if (string_equals(type, "numpy.ndarray"))
        add_shape(text, heap, heap_word(heap, fields + 2 * WORD),
                  heap_field(heap, fields + WORD, sizeof(int32_t)));
    else if (string_matches(type, "bytes|bytearray|list|tuple|dict"))
        text_format(text, " of %" PRIu64, sequence_length(heap, object));
    text_add(text, ">");
}

static void add_value(struct text *text, struct heap heap, enum secrecy secrecy, uint64_t object,
                      int depth)
{
    AUTO_FREE char *type = object_type_name(heap, object);
    if (string_matches(type, "str|int|list|tuple|dict") && secrecy == SECRET)
        text_add(text, "***");
    else if (string_equals(type, "NoneType"))
        text_add(text, "None");
    else if (string_equals(type, "bool"))
        text_add(text, heap_number(heap, object) ? "True" : "False");
    else if (string_equals(type, "int"))
        add_integer(text, heap, object);
    else if (string_equals(type, "float"))
        text_format(text, "%.15g", object_real(heap, object));
    else if (string_equals(type, "str"))
        add_string(text, heap, secrecy, object);
    else if (depth < MAX_DEPTH && string_matches(type, "list|tuple"))
        add_sequence(text, heap, secrecy, object, string_equals(type, "list"), depth);
    else if (depth < MAX_DEPTH && string_equals(type, "dict"))
        add_dict(text, heap, secrecy, object, depth);
    else
        add_summary(text, heap, type, object);
}

char *value_describe(struct heap heap, const char *name, uint64_t object)
{
    AUTO_TEXT struct text text = {0};
    add_value(&text, heap, secrecy_of(name), object, 0);
    return string_shorten(text.data, MAX_VALUE_BYTES);
}
