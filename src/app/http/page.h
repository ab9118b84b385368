/* The web page's files. */
#pragma once

#include "app/http/listener.h"

void serve_page(Exchange *exchange);
/* What the page loads, from /assets/NAME?v=VERSION. */
void serve_asset(Exchange *exchange);
