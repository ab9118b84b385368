#include "base/nearest.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST = 128 }; /* longer names are compared by their starts */

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool alike(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

size_t edit_distance(const char *left, const char *right, size_t limit)
{
    size_t height = strnlen(left, LONGEST), width = strnlen(right, LONGEST);
    if ((height > width ? height - width : width - height) > limit)
        return limit + 1;
    uint8_t rows[3][LONGEST + 1] = {{0}};
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = (uint8_t)j;
    for (size_t i = 1; i <= height; i++) {
        uint8_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];
        size_t best = row[0] = (uint8_t)i;
        for (size_t j = 1; j <= width; j++) {
            size_t cost = least(least(above[j], row[j - 1]) + 1,
                                above[j - 1] + (alike(left[i - 1], right[j - 1]) ? 0u : 1u));
            if (i > 1 && j > 1 && alike(left[i - 1], right[j - 2]) &&
                alike(left[i - 2], right[j - 1]))
                cost = least(cost, before[j - 2] + 1u);
            row[j] = (uint8_t)cost;
            best = least(best, cost);
        }
        if (best > limit)
            return limit + 1;
    }
    return least(rows[height % 3][width], limit + 1);
}

/* A name that holds the unknown one counts as a small slip: `orders` for `stg_orders`. */
static size_t remoteness(const char *name, const char *candidate, size_t limit)
{
    if (strlen(name) >= 3 && strcasestr(candidate, name))
        return edit_distance(name, candidate, 1);
    return edit_distance(name, candidate, limit);
}

Strings nearest_names(Arena *arena, const char *name, const Strings *known, size_t most)
{
    Strings best = {NEW_ARRAY(arena, const char *, most + 1), 0, most + 1};
    size_t *distances = NEW_ARRAY(arena, size_t, most + 1);
    for (size_t i = 0; i < known->count && most; i++) {
        size_t limit = best.count == most ? distances[most - 1] : LONGEST;
        size_t distance = remoteness(name, known->items[i], limit);
        if (strings_have(&best, known->items[i]))
            continue;
        size_t at = best.count;
        for (; at && distances[at - 1] > distance; at--) {
            distances[at] = distances[at - 1];
            best.items[at] = best.items[at - 1];
        }
        distances[at] = distance;
        best.items[at] = known->items[i];
        best.count = least(best.count + 1, most);
    }
    return best;
}

const char *nearest_hint(Arena *arena, const char *name, const Strings *known)
{
    Strings near = nearest_names(arena, name, known, 3);
    if (!near.count)
        return NULL;
    size_t first = remoteness(name, near.items[0], LONGEST);
    if (first <= 2 && (near.count == 1 || remoteness(name, near.items[1], LONGEST) > first))
        return arena_printf(arena, "Did you mean %s?", near.items[0]);
    return arena_printf(arena, "Nearest names: %s.", text_join(arena, &near, ", "));
}
