/* The OpenAPI 3.1 description of the REST operations, from their declarations. */
#include "app/http/replies.h"
#include "app/http/rest.h"
#include "base/embedded.h"
#include "registry/catalog.h"

static void put_content(JsonDoc *doc, Json *holder, const Json *schema)
{
    Json *media = json_put_object(doc, json_put_object(doc, holder, "content"), "application/json");
    json_put(doc, media, "schema", json_copy(doc, schema));
}

static void put_operation(JsonDoc *doc, Json *paths, const Tool *tool)
{
    Json *path =
        json_put_object(doc, paths, arena_printf(json_arena(doc), "/api/v1/%s", tool->name));
    Json *operation = json_put_object(doc, path, "post");
    json_put_str(doc, operation, "operationId", tool->name);
    json_put_str(doc, operation, "description", json_str(tool->declaration, "description"));
    json_add(json_put_array(doc, operation, "tags"), json_string(doc, tool->toolset->name));
    put_content(doc, json_put_object(doc, operation, "requestBody"), tool->input);
    Json *responses = json_put_object(doc, operation, "responses"),
         *success = json_put_object(doc, responses, "200");
    json_put_str(doc, success, "description", "The result.");
    put_content(doc, success, json_get(tool->declaration, "outputSchema"));
    json_put_str(doc, json_put_object(doc, responses, "default"), "$ref",
                 "#/components/responses/Error");
}

void serve_openapi(Exchange *exchange)
{
    JsonDoc *doc = exchange->call.doc;
    const EmbeddedFile *frame = embedded_file("src/app/http/openapi_frame.txt");
    Json *document = NULL;
    if (json_parse(doc, frame->text, frame->length, &document))
        bug("the frame of the OpenAPI document is not JSON");
    json_put_str(doc, json_get(document, "info"), "version", PLUMBLINE_VERSION);
    const Tools *tools = &catalog_of(DOOR_HTTP)->tools;
    for (size_t i = 0; i < tools->count; i++)
        put_operation(doc, json_get(document, "paths"), &tools->items[i]);
    reply_outcome(exchange, document, NULL);
}
