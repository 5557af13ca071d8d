#include "base/size.h"

#include <stdio.h>

#include "base/macros.h"

struct size_text size_label(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 999.5; unit++) /* more would be rounded to "1e+03" */
        amount /= KIB;
    struct size_text label;
    snprintf(label.text, sizeof(label.text), "%.*g %s", amount < 10 ? 2 : 3, amount, units[unit]);
    return label;
}
