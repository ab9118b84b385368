/* Files of the repository that the build puts inside the program, by their paths. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *path, *text; /* the text is terminated */
    size_t length;
} EmbeddedFile;

/* In path order; the last has a NULL path. CMakeLists.txt says which files. */
extern const EmbeddedFile embedded_files[];

const EmbeddedFile *embedded_file(const char *path); /* NULL if there is none */
