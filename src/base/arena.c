#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 16, FIRST_BLOCK = 16 << 10, LARGEST_BLOCK = 1 << 20, HUGE_PAGE = 2 << 20 };

struct ArenaBlock {
    struct ArenaBlock *next;
    _Alignas(ALIGNMENT) char bytes[];
};

struct ArenaCleanup {
    struct ArenaCleanup *next;
    void (*release)(void *);
    void *handle;
};

static size_t aligned(size_t size)
{
    return (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
}

/* Filling a large block is otherwise mostly page faults. */
static void prefer_huge_pages(char *bytes, size_t size)
{
    size_t skipped = -(uintptr_t)bytes % HUGE_PAGE;
    if (size >= 2 * HUGE_PAGE)
        madvise(bytes + skipped, size - skipped, MADV_HUGEPAGE);
}

static char *add_block(Arena *arena, size_t size)
{
    struct ArenaBlock *block = size < SIZE_MAX / 2 ? malloc(sizeof *block + size) : NULL;
    if (!block) {
        fprintf(stderr, "plumbline: out of memory (%zu bytes wanted)\n", size);
        abort();
    }
    prefer_huge_pages(block->bytes, size);
    block->next = arena->blocks;
    arena->blocks = block;
    arena->reserved += size;
    return block->bytes;
}

static bool needs_own_block(size_t size)
{
#ifdef __SANITIZE_ADDRESS__
    (void)size;
    return true; /* so that the sanitizer sees each allocation's bounds */
#else
    return size > LARGEST_BLOCK / 4;
#endif
}

void *arena_alloc_raw(Arena *arena, size_t size)
{
    if (needs_own_block(size))
        return add_block(arena, size);
    size = aligned(size ? size : 1);
    if (size > arena->left) {
        size_t room =
            arena->reserved < LARGEST_BLOCK ? arena->reserved + FIRST_BLOCK : LARGEST_BLOCK;
        arena->left = room < size ? size : aligned(room);
        arena->cursor = add_block(arena, arena->left);
    }
    char *memory = arena->cursor;
    arena->cursor += size;
    arena->left -= size;
    return memory;
}

void *arena_alloc(Arena *arena, size_t size)
{
    return memset(arena_alloc_raw(arena, size), 0, size);
}

void *arena_grow(Arena *arena, void *old, size_t old_size, size_t new_size)
{
    void *memory = arena_alloc_raw(arena, new_size);
    if (old)
        memcpy(memory, old, old_size < new_size ? old_size : new_size);
    return memory;
}

void *vec_reserve(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count < *capacity)
        return items;
    *capacity = count ? count * 2 : 4;
    return arena_grow(arena, items, count * item_size, *capacity * item_size);
}

char *arena_strndup(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_grow(arena, (void *)text, length, length + 1);
    copy[length] = '\0';
    return copy;
}

char *arena_strdup(Arena *arena, const char *text)
{
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(Arena *arena, const char *format, va_list values)
{
    char small[256];
    va_list again;
    va_copy(again, values);
    int written = vsnprintf(small, sizeof small, format, again); // NOLINT(*valist*): just copied
    va_end(again);
    size_t length = written < 0 ? 0 : (size_t)written;
    if (length < sizeof small)
        return arena_strndup(arena, small, length);
    char *text = arena_alloc_raw(arena, length + 1);
    vsnprintf(text, length + 1, format, values);
    return text;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *text = arena_vprintf(arena, format, values);
    va_end(values);
    return text;
}

void arena_defer(Arena *arena, void (*release)(void *), void *handle)
{
    struct ArenaCleanup *cleanup = NEW(arena, struct ArenaCleanup);
    *cleanup = (struct ArenaCleanup){arena->cleanups, release, handle};
    arena->cleanups = cleanup;
}

void arena_release(Arena *arena)
{
    for (struct ArenaCleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->handle);
    for (struct ArenaBlock *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (Arena){0};
}
