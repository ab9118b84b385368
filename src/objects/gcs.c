/* Google Cloud Storage, through its JSON API. */
#include <string.h>

#include "base/setting.h"
#include "base/text.h"
#include "objects/credential.h"
#include "objects/root.h"

static const char *resource(Arena *arena, const Wanted *wanted)
{
    const ObjectRoot *root = wanted->root;
    const Object *object = wanted->object;
    if (!object)
        return arena_printf(arena, "storage/v1/b/%s/o?%s", root->bucket,
                            FORM(arena, "prefix", wanted->key, "delimiter",
                                 wanted->deep ? NULL : "/", "pageToken", wanted->page,
                                 "userProject", wanted->lesson, "fields",
                                 "kind,nextPageToken,items(name,size,updated,etag,generation)"));
    return arena_printf(arena, "download/storage/v1/b/%s/o/%s?%s", root->bucket,
                        text_percent_encode(arena, wanted->key),
                        FORM(arena, "alt", "media", "userProject", wanted->lesson,
                             "ifGenerationMatch", *object->generation ? object->generation : NULL));
}

static Error *prepare(Call *call, const Wanted *wanted, HttpRequest *request)
{
    Arena *arena = call->arena;
    const char *emulator = setting("gcs_emulator");
    const char *endpoint = FIRST_OF(emulator, setting("gcs_endpoint"));
    request->url =
        arena_printf(arena, "%s%s/%s", emulator && !strstr(emulator, "://") ? "http://" : "",
                     url_base(arena, endpoint), resource(arena, wanted));
    Credential credential = {0};
    if (!emulator)
        TRY(google_credential(call, wanted->root->access.secret, &credential));
    if (credential.token)
        http_bearer(arena, request, credential.token);
    if (credential.quota_project)
        http_header(arena, request, "x-goog-user-project", credential.quota_project);
    return NULL;
}

static Error *read_page(Call *call, const HttpResponse *response, Objects *out,
                        const char **next_page)
{
    Json *page;
    if (json_parse(call->doc, response->body, response->length, &page) ||
        !text_is(json_str(page, "kind"), "storage#objects"))
        return fail(call->arena, ERR_FAILED, "the server's answer is not a Cloud Storage listing");
    EACH_ITEM (item, json_get(page, "items")) {
        Object object = {.name = json_str(item, "name"),
                         .updated_ms = listed_time_ms(json_str(item, "updated")),
                         .etag = json_str(item, "etag"),
                         .generation = json_str(item, "generation")};
        TRY(add_listed(call->arena, object, json_str(item, "size"), out));
    }
    *next_page = json_str(page, "nextPageToken");
    return NULL;
}

/* Only a Requester Pays bucket is told the project: naming one needs a further permission. */
static const char *learn(Call *call, const HttpResponse *response)
{
    (void)call;
    return strcasestr(response->body, "requester pays") ? setting("gcs_project_id") : NULL;
}

static Error *explain(Call *call, const HttpRequest *request, const HttpResponse *response)
{
    Error *error = http_refusal(call, "the server", response);
    if (error->code == ERR_NOT_FOUND)
        return hint(error, "There is no such bucket or object. Check the name.");
    if (error->code != ERR_FORBIDDEN)
        return error;
    credential_forget("google");
    if (request->headers.count)
        return hint(error, "The account needs the role Storage Object Viewer on the bucket.");
    return hint(
        fail(call->arena, error->code, "no Google credentials were found, and without them %s",
             error->message),
        "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.");
}

const Service gcs_service = {"gs", prepare, read_page, learn, explain};
