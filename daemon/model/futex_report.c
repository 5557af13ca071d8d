#include "model/futex_report.h"

static const struct field traced_futex_fields[] = {
    FIELD(traced_futex, address, HEX, .always = true),
    FIELD(traced_futex, symbol, STRING),
    FIELD(traced_futex, waits, U64, .always = true),
    FIELD(traced_futex, timeouts, U64, .always = true),
    FIELD(traced_futex, waiting_at_start, U64, .always = true),
    FIELD(traced_futex, waiting_at_end, U64, .always = true),
    FIELD(traced_futex, total_ns, U64, .always = true),
    FIELD(traced_futex, longest_ns, U64, .always = true),
    FIELD(traced_futex, wakes, U64, .always = true),
    FIELD(traced_futex, last_waker_tid, U32),
    FIELD(traced_futex, last_waker_name, STRING),
    FIELD(traced_futex, waiter_tid, U32),
    FIELD(traced_futex, waiter_name, STRING),
    FIELD(traced_futex, stack, OBJECT, .schema = &stack_schema),
};
static DEFINE_SCHEMA(traced_futex);

static const struct field futex_report_fields[] = {
    FIELD(futex_report, pid, U32),
    FIELD(futex_report, comm, STRING),
    FIELD(futex_report, duration_ns, U64, .always = true),
    FIELD(futex_report, lost_calls, U64, .always = true),
    FIELD(futex_report, missing_stacks, U64, .always = true),
    FIELD(futex_report, futexes, LIST, .schema = &traced_futex_schema, .always = true),
    FIELD(futex_report, remarks, STRING_LIST),
};
DEFINE_SCHEMA(futex_report);

void futex_report_clear(struct futex_report *report)
{
    schema_clear(&futex_report_schema, report);
}
