#include "artifacts/spelling.h"

#include <string.h>

#include "base/buf.h"
#include "base/nearest.h"
#include "base/text.h"
#include "base/thread.h"

static const char WORD_BREAKS[] = "_.-/";

typedef struct {
    const char *text;
    uint64_t letters; /* a bit for each character that occurs */
    uint32_t length;
} Word;
typedef VEC(Word) Words;

struct Spelling {
    const Snapshot *snapshot;
    pthread_mutex_t mutex;
    Arena arena;
    bool built;
    Words names, words;
    Map known_words;
};

static void spelling_release(void *spelling)
{
    arena_release(&((Spelling *)spelling)->arena);
}

Spelling *spelling_new(Arena *arena, const Snapshot *snapshot)
{
    Spelling *spelling = NEW(arena, Spelling);
    *spelling = (Spelling){snapshot, PTHREAD_MUTEX_INITIALIZER};
    arena_defer(arena, spelling_release, spelling);
    return spelling;
}

static Word word_of(const char *text)
{
    Word word = {text};
    for (; text[word.length]; word.length++)
        word.letters |= UINT64_C(1) << ((unsigned char)text[word.length] % 61);
    return word;
}

static void learn_words(Spelling *spelling, const char *text)
{
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, WORD_BREAKS);
        if (!length || map_getn(&spelling->known_words, text, length))
            continue;
        const char *word = arena_strndup(&spelling->arena, text, length);
        map_put(&spelling->arena, &spelling->known_words, word, word);
        PUSH(&spelling->arena, &spelling->words, word_of(word));
    }
}

/* Among equally near names the first wins, so tests and macros come last. */
static void learn_names(Spelling *spelling, bool minor)
{
    for (size_t i = 0; i < spelling->snapshot->nodes.count; i++) {
        const DbtNode *node = spelling->snapshot->nodes.items[i];
        if ((node_is_test(node) || node_is(node, "macro")) != minor || node->test_name)
            continue; /* a generic test's name only repeats its model's and its column's */
        const char *name = text_lower(&spelling->arena, node->name);
        PUSH(&spelling->arena, &spelling->names, word_of(name));
        learn_words(spelling, name);
        learn_words(spelling, node->type);
        learn_words(spelling, text_lower(&spelling->arena, node->package ? node->package : ""));
    }
}

static void learn_once(Spelling *spelling)
{
    LOCKED(&spelling->mutex);
    if (spelling->built)
        return;
    learn_names(spelling, false);
    learn_names(spelling, true);
    spelling->built = true;
}

static bool more_bits_than(uint64_t bits, size_t most)
{
    for (; most; most--)
        bits &= bits - 1;
    return bits != 0;
}

/* A short word is near too many others to be given two edits, and a very short one even one. */
static const char *nearest(const Words *known, const char *text)
{
    Word typed = word_of(text);
    size_t limit = typed.length < 3 ? 0 : typed.length < 6 ? 1 : 2;
    const char *best = NULL;
    for (size_t i = 0; i < known->count; i++) {
        const Word *word = &known->items[i];
        if (word->length > typed.length + limit || typed.length > word->length + limit ||
            more_bits_than(typed.letters & ~word->letters, limit) ||
            more_bits_than(word->letters & ~typed.letters, limit))
            continue;
        size_t distance = edit_distance(text, word->text, limit);
        if (distance > limit)
            continue;
        best = word->text;
        if (!distance)
            break;
        limit = distance - 1;
    }
    return best;
}

static const char *mend_words(Arena *arena, const Spelling *spelling, const char *term)
{
    Buf mended = {.arena = arena};
    for (size_t length; *term; term += length) {
        length = strcspn(term, WORD_BREAKS);
        const char *word = length ? map_getn(&spelling->known_words, term, length) : NULL;
        if (length && !word &&
            !(word = nearest(&spelling->words, arena_strndup(arena, term, length))))
            return NULL;
        if (word)
            buf_puts(&mended, word);
        else
            buf_add(&mended, term, length = 1);
    }
    return buf_text(&mended);
}

const char *spelling_mend(Arena *arena, Spelling *spelling, const char *term)
{
    learn_once(spelling);
    if (map_get(&spelling->known_words, term))
        return term;
    const char *name = nearest(&spelling->names, term);
    return name ? name : mend_words(arena, spelling, term);
}
