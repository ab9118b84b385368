#include "base/embedded.h"

#include "base/text.h"

const EmbeddedFile *embedded_file(const char *path)
{
    for (const EmbeddedFile *file = embedded_files; file->path; file++)
        if (text_is(file->path, path))
            return file;
    return NULL;
}
