"""What the conformance suite expects of a server, as scripts for programs/conformance_server.c."""

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
WAV = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA="
IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}
STRING = {"type": "string"}


def text(words):
    return {"type": "text", "text": words}


def embedded(uri):
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Text."}}


def form(**properties):
    schema = {"type": "object", "properties": properties}
    return {
        "method": "elicitation/create",
        "params": {"message": "Say.", "requestedSchema": schema},
    }


def titled(*values):
    return [{"const": value, "title": value.title()} for value in values]


NAME = form(name=STRING)
SAMPLE = {
    "method": "sampling/createMessage",
    "params": {"messages": [{"role": "user", "content": text("Say.")}], "maxTokens": 100},
}
ROOTS = {"method": "roots/list", "params": {}}
CONFIRM = {"confirm": form(ok={"type": "boolean"})}
ALL_KINDS = {"user_name": NAME, "greeting": SAMPLE, "client_roots": ROOTS}
DEFAULTS = form(
    name=STRING | {"default": "John Doe"},
    age={"type": "integer", "default": 30},
    score={"type": "number", "default": 95.5},
    status=STRING | {"enum": ["active", "inactive", "pending"], "default": "active"},
    verified={"type": "boolean", "default": True},
)
ENUMS = form(
    untitledSingle=STRING | {"enum": ["a", "b"]},
    titledSingle=STRING | {"oneOf": titled("a", "b")},
    legacyEnum=STRING | {"enum": ["a", "b"], "enumNames": ["A", "B"]},
    untitledMulti={"type": "array", "items": STRING | {"enum": ["a", "b"]}},
    titledMulti={"type": "array", "items": {"anyOf": titled("a", "b")}},
)

TOOLS = {
    "simple_text": {},
    "image_content": {"content": [IMAGE]},
    "audio_content": {"content": [{"type": "audio", "data": WAV, "mimeType": "audio/wav"}]},
    "embedded_resource": {"content": [embedded("test://embedded")]},
    "multiple_content_types": {"content": [text("Mixed."), IMAGE, embedded("test://mixed")]},
    "error_handling": {"fails": "This tool always fails."},
    "tool_with_progress": {"steps": [0, 50, 100]},
    "tool_with_logging": {"steps": ["Started.", "Working.", "Done."]},
    "logging_tool": {"steps": ["Working."]},
    "sampling": {"takes": ["prompt"], "asks": [{"reply": SAMPLE}]},
    "elicitation": {"takes": ["message"], "asks": [{"who": form(username=STRING, email=STRING)}]},
    "elicitation_sep1034_defaults": {"asks": [{"form": DEFAULTS}]},
    "elicitation_sep1330_enums": {"asks": [{"form": ENUMS}]},
    "missing_capability": {"asks": [{"reply": SAMPLE}]},
    "streaming_elicitation": {"asks": [{"user_name": NAME}]},
    "input_required_result_elicitation": {"asks": [{"user_name": NAME}], "says": "Hello, <name>!"},
    "input_required_result_sampling": {"asks": [{"capital_question": SAMPLE}]},
    "input_required_result_list_roots": {"asks": [{"client_roots": ROOTS}]},
    "input_required_result_request_state": {"asks": [CONFIRM], "says": "state-ok"},
    "input_required_result_multiple_inputs": {"asks": [ALL_KINDS]},
    "input_required_result_multi_round": {"asks": [{"step1": NAME}, {"step2": NAME}]},
    "input_required_result_tampered_state": {"asks": [CONFIRM]},
    "input_required_result_capabilities": {"asks": [ALL_KINDS], "only_declared": True},
}
PROMPTS = {
    "simple_prompt": {"content": [text("A prompt.")]},
    "prompt_with_arguments": {"takes": ["arg1", "arg2"], "content": [text("<arg1> and <arg2>")]},
    "prompt_with_embedded_resource": {
        "takes": ["resourceUri"],
        "content": [embedded("<resourceUri>")],
    },
    "prompt_with_image": {"content": [IMAGE]},
    "input_required_result_prompt": {
        "asks": [{"user_context": form(context=STRING)}],
        "content": [text("<context>")],
    },
}
RESOURCES = [
    {"name": "text", "uri": "test://static-text", "mimeType": "text/plain", "says": "Text."},
    {"name": "binary", "uri": "test://static-binary", "mimeType": "image/png", "content": PNG},
    {"name": "watched", "uri": "test://watched-resource", "says": "Text."},
    {"name": "data", "uriTemplate": "test://template/{id}/data", "says": "Data for <id>"},
]


def named(scripts):
    return [{"name": f"test_{name}", "says": "Done."} | body for name, body in scripts.items()]


FIXTURES = {"tools": named(TOOLS), "prompts": named(PROMPTS), "resources": RESOURCES}
