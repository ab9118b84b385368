/* Memory that is freed by lifetime. Allocation succeeds or aborts. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define AUTO(release) __attribute__((cleanup(release)))
#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Start one as {0}. One thread uses it at a time. */
typedef struct Arena {
    struct ArenaBlock *blocks;
    struct ArenaCleanup *cleanups;
    char *cursor;
    size_t left, reserved;
} Arena;

NEVER_NULL void *arena_alloc(Arena *arena, size_t size);     /* zeroed */
NEVER_NULL void *arena_alloc_raw(Arena *arena, size_t size); /* not zeroed */
NEVER_NULL void *arena_grow(Arena *arena, void *old, size_t old_size, size_t new_size);
#define NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (count)))

char *arena_strdup(Arena *arena, const char *text); /* NULL stays NULL */
NEVER_NULL char *arena_strndup(Arena *arena, const char *text, size_t length);
NEVER_NULL PRINTF(2, 3) char *arena_printf(Arena *arena, const char *format, ...);
NEVER_NULL PRINTF(2, 0) char *arena_vprintf(Arena *arena, const char *format, va_list values);

/* Ties a handle or a reference to the arena's lifetime. The last one added is released first. */
void arena_defer(Arena *arena, void (*release)(void *), void *handle);
void arena_release(Arena *arena);

/* A growing array in an arena. Start one as {0}; a push may move its items. */
#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count, capacity;                                                                    \
    }
NEVER_NULL void *vec_reserve(Arena *arena, void *items, size_t count, size_t *capacity,
                             size_t item_size);
#define PUSH(arena, vec, ...)                                                                      \
    do {                                                                                           \
        __typeof__(*(vec)->items) pushed_ = __VA_ARGS__;                                           \
        (vec)->items = vec_reserve(arena, (void *)(vec)->items, (vec)->count, &(vec)->capacity,    \
                                   sizeof(pushed_));                                               \
        (vec)->items[(vec)->count++] = pushed_;                                                    \
    } while (0)

typedef VEC(const char *) Strings;
