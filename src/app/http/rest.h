/* Every operation, at POST /api/v1/NAME. */
#pragma once

#include "app/http/listener.h"

void serve_operation(Exchange *exchange);
void serve_pipeline_event(Exchange *exchange);
void serve_openapi(Exchange *exchange);
