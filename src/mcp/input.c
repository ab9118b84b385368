#include "mcp/input.h"

#include <string.h>

#include "base/caller.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/first.h"
#include "base/text.h"
#include "mcp/methods.h"

enum { MOST_ANSWERS = 100 };
static const double ANSWER_SECONDS = 600;

static pthread_cond_t response_came = PTHREAD_COND_INITIALIZER;

static const struct Kind {
    const char *method, *capability, *answer_key;
    unsigned ability;
} kinds[] = {
    {"elicitation/create", "elicitation", "action", CAN_ELICIT},
    {"sampling/createMessage", "sampling", "content", CAN_SAMPLE},
    {"roots/list", "roots", "roots", CAN_LIST_ROOTS},
};

static const struct Kind *kind_of(const char *method)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_is(kinds[i].method, method))
            return &kinds[i];
    bug("a client cannot be asked %s", method);
}

unsigned abilities_in(const Json *capabilities)
{
    unsigned abilities = 0;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        abilities |= json_get(capabilities, kinds[i].capability) ? kinds[i].ability : 0;
    const Json *modes = json_get(capabilities, "elicitation");
    return json_get(modes, "url") && !json_get(modes, "form") ? abilities & ~(unsigned)CAN_ELICIT
                                                              : abilities;
}

bool mcp_can_ask(Call *call, const char *method)
{
    const Request *request = request_of(call);
    unsigned abilities = is_modern(request) ? abilities_in(client_capabilities(request))
                                            : request->session->abilities;
    return abilities & kind_of(method)->ability;
}

void mcp_set_content(Call *call, Json *content)
{
    request_of(call)->content = content;
}

const Json *mcp_ask(Call *call, const char *key, const char *method, Json *params)
{
    Request *request = request_of(call);
    const Json *answer = json_get(request->answers, key);
    if (json_get(answer, kind_of(method)->answer_key))
        return answer;
    if (!request->questions)
        request->questions = json_object(call->doc);
    Json *question = json_put_object(call->doc, request->questions, key);
    json_put_str(call->doc, question, "method", method);
    json_put(call->doc, question, "params", params);
    return NULL;
}

Error *mcp_answers_ready(Call *call)
{
    return request_of(call)->questions ? fail(call->arena, ERR_CONFLICT, "input is needed") : NULL;
}

Error *missing_capability(Request *request, Json *required)
{
    Error *error = rpc_fail(request, RPC_MISSING_CAPABILITY, "The client lacks a capability: %s",
                            json_text(&request->arena, required));
    error->detail = json_object(request->call.doc);
    json_put(request->call.doc, error->detail, "requiredCapabilities", required);
    if (!is_modern(request))
        request->code = 0; /* a legacy client has no such code, and gets a tool's error */
    return error;
}

static Error *check_askable(Request *request)
{
    JsonDoc *doc = request->call.doc;
    Json *required = json_object(doc);
    EACH_MEMBER (key, question, request->questions)
        if (!mcp_can_ask(&request->call, json_str(question, "method")))
            json_set(doc, required, kind_of(json_str(question, "method"))->capability,
                     json_object(doc));
    return yyjson_mut_obj_size(required) ? missing_capability(request, required) : NULL;
}

/* The modern era: earlier answers travel in requestState, signed for this caller and this call. */

static const char *signature_of(Request *request, const char *payload)
{
    const char *text = arena_printf(&request->arena, "state %s %s %s %s",
                                    caller_id(request->call.caller), request->call.operation,
                                    json_text(&request->arena, request->call.args), payload);
    const char *key = FIRST_OF(request->session->server->signing_key, "");
    unsigned char mac[SHA256_BYTES];
    hmac_sha256(key, strlen(key), text, strlen(text), mac);
    return base64url_encode(&request->arena, mac, sizeof mac);
}

static Json *input_required(Request *request)
{
    JsonDoc *doc = request->call.doc;
    Json *state = json_object(doc), *result = json_object(doc);
    json_put_real(doc, state, "expires", clock_now() + ANSWER_SECONDS);
    json_put(doc, state, "answers", request->answers);
    const char *text = json_text(&request->arena, state),
               *payload = base64url_encode(&request->arena, text, strlen(text));
    json_put_str(doc, result, "resultType", "input_required");
    json_put(doc, result, "inputRequests", request->questions);
    json_put_str(doc, result, "requestState",
                 arena_printf(&request->arena, "%s.%s", payload, signature_of(request, payload)));
    return result;
}

static Error *read_state(Request *request, const char *signed_state)
{
    Strings parts = text_split(&request->arena, FIRST_OF(signed_state, ""), ".");
    size_t length;
    bool genuine =
        parts.count == 2 && secrets_equal(parts.items[1], signature_of(request, parts.items[0]));
    const char *text = genuine ? base64_decode(&request->arena, parts.items[0], &length) : NULL;
    Json *state = NULL;
    if (!text || json_parse(request->call.doc, text, length, &state) ||
        json_real(state, "expires", 0) < clock_now())
        return rpc_fail(request, RPC_INVALID_PARAMS,
                        "requestState is altered, expired or another call's");
    request->answers = json_get(state, "answers");
    return NULL;
}

static Error *read_answers(Request *request)
{
    JsonDoc *doc = request->call.doc;
    Json *responses = json_get(request->params, "inputResponses");
    if (responses &&
        (!yyjson_mut_is_obj(responses) || yyjson_mut_obj_size(responses) > MOST_ANSWERS))
        return rpc_fail(request, RPC_INVALID_PARAMS,
                        "inputResponses must be an object of at most %d answers", MOST_ANSWERS);
    if (json_get(request->params, "requestState"))
        TRY(read_state(request, json_str(request->params, "requestState")));
    EACH_MEMBER (key, answer, responses)
        json_set(doc, request->answers, key, json_copy(doc, answer));
    return NULL;
}

/* The legacy era: a request of our own on the call's channel, whose response comes as a message. */

void input_received(const McpSession *session, const Json *response, Arena *scratch)
{
    const char *text = json_text(scratch, response);
    LOCKED(&mcp_mutex);
    for (Request *request = requests_in_flight; request; request = request->next) {
        if (request->session == session && text_is(request->awaited, json_str(response, "id"))) {
            request->awaited = NULL; /* its thread waits, so its arena is free to use */
            request->response = arena_strdup(&request->arena, text);
            pthread_cond_broadcast(&response_came);
        }
    }
}

static const char *await_response(Request *request, const char *id, const char *message)
{
    double deadline = clock_steady() + ANSWER_SECONDS;
    LOCKED(&mcp_mutex);
    request->awaited = id;
    request->response = NULL;
    request->channel.send(request->channel.context, message);
    while (request->awaited && !call_cancelled(&request->call) && clock_steady() < deadline)
        cond_wait_for(&response_came, &mcp_mutex, 0.2);
    request->awaited = NULL;
    return request->response;
}

static Error *ask_now(Request *request, const char *key, Json *question)
{
    JsonDoc *doc = request->call.doc;
    const char *id = random_uuid(&request->arena), *method = json_str(question, "method");
    Json *message = envelope(doc), *response;
    json_put_str(doc, message, "id", id);
    json_put_str(doc, message, "method", method);
    json_put(doc, message, "params", json_copy(doc, json_get(question, "params")));
    const char *text = await_response(request, id, json_text(&request->arena, message));
    if (!text)
        return fail(&request->arena, ERR_TIMEOUT, "the client did not answer %s", method);
    TRY(json_parse(doc, text, strlen(text), &response));
    if (!json_get(json_get(response, "result"), kind_of(method)->answer_key))
        return fail(&request->arena, ERR_FAILED, "the client refused %s", method);
    json_set(doc, request->answers, key, json_copy(doc, json_get(response, "result")));
    return NULL;
}

Error *call_with_input(Request *request, Json **out, Json **deferred)
{
    request->answers = json_object(request->call.doc);
    if (is_modern(request))
        TRY(read_answers(request));
    for (;;) {
        request->questions = NULL;
        Error *error = tool_call(&request->call, out);
        if (!request->questions)
            return error;
        TRY(check_askable(request));
        if (is_modern(request)) {
            *deferred = input_required(request);
            return NULL;
        }
        EACH_MEMBER (key, question, request->questions)
            TRY(ask_now(request, key, question));
    }
}
