#include "base/word.h"

#include <ctype.h>
#include <string.h>

bool word_holds(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

const char *word_find(const char *text, const char *word)
{
    for (const char *at = text; *word && (at = strcasestr(at, word)); at++)
        if ((at == text || !word_holds(at[-1])) && !word_holds(at[strlen(word)]))
            return at;
    return NULL;
}

bool word_is_plain(const char *text)
{
    const char *at = text;
    while (word_holds(*at))
        at++;
    return !*at && at > text;
}
