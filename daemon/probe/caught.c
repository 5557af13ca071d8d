#include "probe/caught.h"

#include "death_records.h"
#include "signals.skel.h"

void caught_write(const struct signals_bpf *signals, uint32_t tid, struct text *records)
{
    struct caught_record record = {{RECORD_CAUGHT, sizeof(record), tid}};
    if (signals &&
        bpf_map_lookup_elem(bpf_map__fd(signals->maps.caught), &tid, &record.caught) == 0)
        text_append(records, &record, sizeof(record));
}
