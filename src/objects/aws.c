#include "objects/aws.h"

#include <string.h>

#include "base/file.h"
#include "base/setting.h"
#include "base/text.h"
#include "objects/root.h"

/* The profile that a [heading] opens; NULL for other sections. */
static Json *section_of(Call *call, Json *profiles, const char *line, bool is_config)
{
    const char *name =
        text_trim(call->arena, arena_strndup(call->arena, line + 1, strcspn(line + 1, "]")));
    if (is_config && !text_is(name, "default")) {
        if (!text_starts(name, "profile "))
            return NULL;
        name =
            text_replace(call->arena, text_trim(call->arena, name + strlen("profile ")), "\"", "");
    }
    Json *profile = json_get(profiles, name);
    return profile ? profile : json_put_object(call->doc, profiles, name);
}

static const char *unquoted(char *value)
{
    char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (!closing || closing[1])
        return value;
    *closing = '\0';
    return value + 1;
}

static Error *read_profiles(Call *call, const char *path, bool is_config, Json *profiles)
{
    Arena *arena = call->arena;
    char *text;
    Error *error = file_read(arena, path_absolute(arena, NULL, path), &text, NULL);
    if (error)
        return error->code == ERR_NOT_FOUND ? NULL : error;
    Strings lines = text_split(arena, text + (text_starts(text, "\xEF\xBB\xBF") ? 3 : 0), "\r\n");
    Json *profile = NULL;
    size_t nested_beyond = SIZE_MAX; /* a key without a value opens an indented block */
    for (size_t i = 0; i < lines.count; i++) {
        size_t indent = strspn(lines.items[i], " \t");
        const char *line = lines.items[i] + indent, *sign = strchr(line, '=');
        if (*line == '[') {
            profile = section_of(call, profiles, line, is_config);
            nested_beyond = SIZE_MAX;
        } else if (profile && sign && !strchr("#;", *line) && indent <= nested_beyond) {
            const char *key = text_trim(arena, arena_strndup(arena, line, (size_t)(sign - line)));
            const char *value = unquoted(text_trim(arena, sign + 1));
            nested_beyond = *value ? SIZE_MAX : indent;
            if (*value)
                json_set(call->doc, profile, text_lower(arena, key), json_string(call->doc, value));
        }
    }
    return NULL;
}

Error *aws_profiles(Call *call, Json **out)
{
    *out = json_object(call->doc);
    TRY(read_profiles(call, FIRST_OF(variable("AWS_CONFIG_FILE"), "~/.aws/config"), true, *out));
    return read_profiles(
        call, FIRST_OF(variable("AWS_SHARED_CREDENTIALS_FILE"), "~/.aws/credentials"), false, *out);
}

const char *aws_profile_name(void)
{
    return FIRST_OF(variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE"), "default");
}

Error *aws_place(Call *call, const char *service, AwsPlace *place)
{
    Json *profiles;
    TRY(aws_profiles(call, &profiles));
    const Json *profile = json_get(profiles, aws_profile_name());
    bool is_s3 = text_is(service, "s3");
    place->region =
        FIRST_OF(place->region, setting("s3_region"), variable("AWS_REGION"),
                 variable("AWS_DEFAULT_REGION"), json_str(profile, "region"), "us-east-1");
    place->endpoint = FIRST_OF(place->endpoint, is_s3 ? setting("s3_endpoint") : NULL,
                               variable(is_s3 ? "AWS_ENDPOINT_URL_S3" : "AWS_ENDPOINT_URL_STS"),
                               variable("AWS_ENDPOINT_URL"), json_str(profile, "endpoint_url"));
    if (!aws_region_valid(place->region))
        return fail(call->arena, ERR_CONFIG, "\"%s\" is not an AWS region", place->region);
    return NULL;
}

bool aws_region_valid(const char *region)
{
    return region && *region && !region[strspn(region, LETTERS_AND_DIGITS "-_")];
}

const char *aws_domain(const char *region)
{
    return text_starts(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}

void aws_sign(Arena *arena, HttpRequest *request, const Credential *credential, const char *region,
              const char *service)
{
    if (!credential->key_id)
        return;
    request->user = credential->key_id;
    request->password = credential->secret;
    request->aws_scope = arena_printf(arena, "%s:%s", region, service);
    if (credential->token)
        http_header(arena, request, "x-amz-security-token", credential->token);
}
