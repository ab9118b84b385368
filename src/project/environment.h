/* Jinja in YAML values, and env_var(). */
#pragma once

#include "project/jinja/jinja.h"

/* dbt's env_var(). A DBT_ENV_SECRET variable is registered as a secret, and refused unless
 * `secrets_allowed`. */
MUST_USE Error *jinja_env_var(Jinja *jinja, const PyArgs *args, bool secrets_allowed, Py *out);
/* A copy of the value with each string rendered. `jinja` is fresh and has its host. */
MUST_USE Error *yaml_rendered(const Jinja *jinja, JsonDoc *doc, const Json *value, Json **out);
/* The same where only env_var() and var()'s defaults are known, as in profiles.yml. */
MUST_USE Error *yaml_rendered_early(JsonDoc *doc, const Json *value, Json **out);
