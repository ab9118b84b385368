/* For each input line "AFTER<tab>ZONE<tab>CRON", prints the next firing or the error's label. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "automation/cron.h"

int main(void)
{
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        AUTO(arena_release) Arena arena = {0};
        char *cron = line;
        int64_t after = strtoll(strsep(&cron, "\t"), NULL, 10), next;
        const char *zone = strsep(&cron, "\t");
        Error *error = cron_next(&arena, cron, zone, after, &next);
        if (error)
            puts(error_label(error));
        else
            printf("%" PRId64 "\n", next);
    }
    return 0;
}
