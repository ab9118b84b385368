#include "quality/engine/pattern.h"

#include <pcre2.h>

struct Pattern {
    pcre2_code *code;
    pcre2_match_data *match;
};

static void pattern_free(void *handle)
{
    Pattern *pattern = handle;
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
}

Error *pattern_compile(Arena *arena, const char *text, Pattern **out)
{
    int problem = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &problem, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(problem, message, sizeof message);
        return fail(arena, ERR_INVALID, "The regular expression is wrong at character %zu: %s",
                    offset, (const char *)message);
    }
    *out = NEW(arena, Pattern);
    **out = (Pattern){code, pcre2_match_data_create_from_pattern(code, NULL)};
    arena_defer(arena, pattern_free, *out);
    return NULL;
}

bool pattern_has_group(const Pattern *pattern)
{
    return pcre2_get_ovector_count(pattern->match) > 1;
}

bool pattern_search(Arena *arena, Pattern *pattern, const char *text, const char **group)
{
    int found = pcre2_match(pattern->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0,
                            pattern->match, NULL);
    const PCRE2_SIZE *ends = pcre2_get_ovector_pointer(pattern->match);
    if (group)
        *group = found > 1 && ends[2] != PCRE2_UNSET
                     ? arena_strndup(arena, text + ends[2], ends[3] - ends[2])
                     : NULL;
    return found > 0;
}
