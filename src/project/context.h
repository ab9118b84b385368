/* The names that dbt gives a template. */
#pragma once

#include "project/environment.h"
#include "project/tables.h"

typedef enum {
    CONTEXT_YAML,   /* var, env_var, target and doc */
    CONTEXT_NAMING, /* and macros, for generate_schema_name and its kin */
    CONTEXT_PARSE,  /* as when dbt parses: ref() and config() only take note */
    CONTEXT_COMPILE,
} ContextMode;

typedef struct DbtContext {
    Jinja jinja;
    ContextMode mode;
    const ProjectIndex *index;
    const Package *package;
    const ProjectNode *node; /* NULL in YAML and in a caller's query */

    /* CONTEXT_PARSE */
    void (*note_ref)(struct DbtContext *context, ProjectRef ref);
    void (*note_config)(struct DbtContext *context, const char *key, Py value);
    /* CONTEXT_COMPILE */
    RenderOptions options;
    ProjectNodes refs;
} DbtContext;

/* Call once the context is in its place and its own members are set. */
void context_start(DbtContext *context, Arena *arena);
MUST_USE Error *context_render_yaml(JsonDoc *doc, const ProjectIndex *index, const Package *package,
                                    const Json *value, Json **out);
MUST_USE Error *context_call_macro(DbtContext *context, const Macro *macro, const PyArgs *args,
                                   Py *out);
/* The var as written, or NULL. It may be JSON null. */
const Json *context_var(const ProjectIndex *index, const Package *package, const char *name);
Py macro_value(Arena *arena, const Macro *macro);

/* context_objects.c */
Py node_value(const DbtContext *context, const ProjectNode *node);
MUST_USE Error *target_attribute(Jinja *jinja, const void *data, const char *name, Py *out);
MUST_USE Error *adapter_attribute(Jinja *jinja, const void *data, const char *name, Py *out);
Py run_stand_in(const char *name); /* absent unless it is one of the names of `any_run` */
MUST_USE Error *api_attribute(Jinja *jinja, const void *data, const char *name, Py *out);
MUST_USE Error *config_attribute(Jinja *jinja, const void *node, const char *name, Py *out);

/* relation.c: the node's relation, which is named only if the template looks at it. */
Py relation_value(Arena *arena, const ProjectNode *node);
const char *quoted_name(Arena *arena, const AdapterFacts *adapter, const char *name);
/* The name of an ephemeral model's CTE. */
MUST_USE Error *ephemeral_name(Arena *arena, const ProjectIndex *index, const ProjectNode *node,
                               const char **out);
