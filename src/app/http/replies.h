/* Results and errors as HTTP replies. */
#pragma once

#include "app/http/listener.h"

/* {"error": {code, message, detail}}, with the status that the error's code stands for. */
void reply_error(Exchange *exchange, const Error *error);
void reply_error_as(Exchange *exchange, int status, const Error *error);
void reply_refusal(Exchange *exchange, int status, const char *label, const char *message);
void reply_outcome(Exchange *exchange, const Json *result, const Error *error);

/* Each of these replies with the refusal and returns false, if the request is otherwise. */
bool require_method(Exchange *exchange, const char *method);
bool require_json_type(Exchange *exchange);
/* An empty body is an empty object. */
bool require_json_object(Exchange *exchange, Json **body);
