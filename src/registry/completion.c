#include "registry/completion.h"

#include <string.h>

#include "auth/gate.h"
#include "base/text.h"

/* Names tell of the project, so they are for those who may read it. */
static Error *candidates_from(Call *call, const Completer *completer, Strings *out)
{
    Json *readers = json_object(call->doc);
    json_put_str(call->doc, readers, "role", "viewer");
    TRY(gate_check(call, readers));
    return completer->candidates(call, out);
}

static Error *candidates_of(Call *call, const Tool *tool, const char *argument, Strings *out)
{
    const char *source = json_str(json_get(tool->declaration, "complete"), argument);
    for (const Completer *completer = completers; completer->name; completer++)
        if (text_is(completer->name, source))
            return candidates_from(call, completer, out);
    *out = json_strings(call->arena,
                        json_get(json_get(json_get(tool->input, "properties"), argument), "enum"));
    return NULL;
}

Error *completions(Call *call, const Tool *tool, const char *argument, const char *typed,
                   Strings *out)
{
    Strings candidates = {0}, holding = {0};
    TRY(candidates_of(call, tool, argument, &candidates));
    for (size_t i = 0; i < candidates.count; i++) {
        const char *found = strcasestr(candidates.items[i], typed);
        if (found)
            PUSH(call->arena, found == candidates.items[i] ? out : &holding, candidates.items[i]);
    }
    for (size_t i = 0; i < holding.count; i++)
        PUSH(call->arena, out, holding.items[i]);
    return NULL;
}
