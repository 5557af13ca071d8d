#include "model/calls.h"
#include "model/command.h"
#include "model/records.h"
#include "samples.h"
#include "unit.h"

TEST(a_short_record_is_filled_with_zeros_at_any_alignment)
{
    const struct thread_sample whole = {
        .header = {RECORD_THREAD_SAMPLE, offsetof(struct thread_sample, pc), 10},
        .tid = 11,
        .pc = 0x401000};
    char bytes[1 + sizeof(whole)];
    memcpy(bytes + 1, &whole, sizeof(whole));
    struct cursor cursor = cursor_over(bytes + 1, whole.header.size);
    struct record record;
    assert_true(record_next(&cursor, &record));
    const struct thread_sample sample = RECORD_AS(thread_sample, &record);
    assert_int_equal(sample.header.pid, 10);
    assert_int_equal(sample.tid, 11);
    assert_int_equal(sample.pc, 0);
    assert_false(record_next(&cursor, &record));
}

TEST(a_size_that_cannot_be_ends_the_records)
{
    const uint16_t sizes[] = {0, sizeof(struct record_header) - 1,
                              sizeof(struct record_header) + 1};
    ARRAY_FOREACH(size, sizes) {
        const struct record_header header = {.size = *size};
        struct cursor cursor = cursor_over(&header, sizeof(header));
        struct record record;
        assert_false(record_next(&cursor, &record));
    }
}

static char *path_of(const char *names, size_t size, uint32_t flags)
{
    struct mapping_record mapping = {.header.size = offsetof(struct mapping_record, names) + size,
                                     .flags = flags};
    memcpy(mapping.names, names, size);
    return mapping_record_path(&mapping);
}

TEST(a_path_is_its_names_in_reverse)
{
    static const char names[] = "libc.so.6\0lib\0usr";
    assert_owned_string(path_of(names, sizeof(names), 0), "/usr/lib/libc.so.6");
    assert_owned_string(path_of(names, sizeof(names) - 2, MAPPING_PATH_CUT), ".../lib/libc.so.6");
    assert_null(path_of(names, 0, 0));
}

TEST(arguments_are_joined_without_their_padding)
{
    static const char arguments[] = "python\0train.py\0\0\0";
    assert_owned_string(command_from_arguments(arguments, sizeof(arguments)), "python train.py");
    assert_owned_string(command_from_arguments(arguments, strlen("python tr")), "python tr");
    assert_null(command_from_arguments("\0", 2));
}

TEST(only_waiting_futex_calls_are_waits)
{
    struct thread_sample sample = mutex_waiter(1);
    struct futex_call call = thread_futex_call(&sample);
    assert_true(call.is_wait && call.is_private);
    assert_false(call.is_timed || call.has_bitset || call.inherits_priority);
    assert_int_equal(call.address, sample.arguments[0]);
    assert_int_equal(call.expected, 2);

    sample = timed_waiter(1);
    sample.arguments[1] |= FUTEX_CLOCK_REALTIME;
    call = thread_futex_call(&sample);
    assert_true(call.is_wait && call.is_timed && call.has_bitset);

    sample.syscall = SYS_read;
    assert_false(thread_futex_call(&sample).is_wait);
    sample = futex_waiter(1, FUTEX_WAKE, 1);
    assert_false(thread_futex_call(&sample).is_wait);
    sample = futex_waiter(1, FUTEX_LOCK_PI, 0);
    assert_true(thread_futex_call(&sample).inherits_priority);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_record_is_filled_with_zeros_at_any_alignment),
        cmocka_unit_test(a_size_that_cannot_be_ends_the_records),
        cmocka_unit_test(a_path_is_its_names_in_reverse),
        cmocka_unit_test(arguments_are_joined_without_their_padding),
        cmocka_unit_test(only_waiting_futex_calls_are_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
