/* Shows what no tool shows whole, so that tests can compare it with dbt, Jinja and PyYAML.
 *
 *     project_probe nodes            every node of the project in the working folder
 *     project_probe yaml|jinja|align one answer for each item of the JSON list on stdin
 */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "base/yaml.h"
#include "project/render.h"

static void put_error(JsonDoc *doc, Json *answer, const Error *error)
{
    json_put_str(doc, answer, render_declined(error) ? "declined" : "error", error->message);
}

/* The SQL, and for each of its lines the line of the source where its first word comes from. */
static void put_rendered(JsonDoc *doc, Json *answer, const Rendered *rendered)
{
    json_put_str(doc, answer, "sql", rendered->sql);
    Json *lines = json_put_array(doc, answer, "lines");
    for (const char *at = rendered->sql; at; at = strchr(at, '\n') ? strchr(at, '\n') + 1 : NULL) {
        size_t offset = (size_t)(at - rendered->sql) + strspn(at, " ");
        json_add(lines, yyjson_mut_int(doc, rendered_line(rendered, offset)));
    }
}

static void put_node(JsonDoc *doc, Json *answer, const ProjectIndex *index, const ProjectNode *node)
{
    Arena *arena = json_arena(doc);
    json_put_str(doc, answer, "id", node->id);
    json_put_bool(doc, answer, "enabled", node->enabled);
    json_put_str(doc, answer, "materialized", node->materialized);
    json_put_str(doc, answer, "unknown_refs", node->unknown_refs);
    json_put_str(doc, answer, "fingerprint", project_fingerprint(arena, index, node));
    Json *parents = json_put_array(doc, answer, "parents");
    for (size_t i = 0; i < node->parents.count; i++)
        json_add(parents, json_string(doc, node->parents.items[i]->id));
    ProjectRelation relation;
    if (!project_relation(arena, index, node, &relation))
        json_put_str(doc, answer, "relation", relation.text);
    Rendered rendered;
    const Error *error =
        render_node(arena, index, node, NULL, &(RenderOptions){INCREMENTAL_NO}, &rendered);
    if (error)
        put_error(doc, answer, error);
    else
        put_rendered(doc, answer, &rendered);
}

static Error *answer_item(JsonDoc *doc, const char *mode, Json *item, Json *answer)
{
    Arena *arena = json_arena(doc);
    const char *text = yyjson_mut_get_str(item);
    Rendered rendered;
    if (text_is(mode, "yaml")) {
        Json *value;
        TRY(yaml_parse(doc, "given.yml", text, yyjson_mut_get_len(item), &value));
        json_put(doc, answer, "value", value);
        return NULL;
    }
    if (text_is(mode, "align")) {
        rendered = render_align(arena, json_str(item, "source"), json_str(item, "compiled"));
    } else {
        const ProjectIndex *index;
        TRY(project_index(arena, &index));
        TRY(render_query(arena, index, text, NULL, &rendered));
    }
    put_rendered(doc, answer, &rendered);
    return NULL;
}

static Error *run(JsonDoc *doc, const char *mode, Json *answers)
{
    Arena *arena = json_arena(doc);
    if (text_is(mode, "nodes")) {
        const ProjectIndex *index;
        TRY(project_index(arena, &index));
        for (size_t i = 0; i < index->nodes.count; i++)
            put_node(doc, json_add_object(doc, answers), index, index->nodes.items[i]);
        return NULL;
    }
    char *input;
    size_t length;
    Json *items;
    TRY(file_read(arena, "/dev/stdin", &input, &length));
    TRY(json_parse(doc, input, length, &items));
    EACH_ITEM (item, items) {
        AUTO(arena_release) Arena scratch = {0};
        JsonDoc *own = json_doc(&scratch);
        Json *answer = json_object(own);
        const Error *error = answer_item(own, mode, item, answer);
        if (error)
            put_error(own, answer, error);
        json_add(answers, json_copy(doc, answer));
    }
    return NULL;
}

int main(int count, char **words)
{
    AUTO(arena_release) Arena arena = {0};
    JsonDoc *doc = json_doc(&arena);
    Json *answers = json_array(doc);
    const Error *error = run(doc, words[count - 1], answers);
    fputs(error ? error->message : json_text(&arena, answers), error ? stderr : stdout);
    return error != NULL;
}
