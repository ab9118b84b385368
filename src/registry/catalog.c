#include "registry/catalog.h"

#include "base/setting.h"
#include "base/text.h"
#include "base/thread.h"

static Error *toolset_admitted(Arena *arena, const Toolset *toolset, Door door)
{
    Strings chosen = setting_list(arena, "toolsets");
    if (toolset->switch_setting && !setting_bool(toolset->switch_setting))
        return hint(fail(arena, ERR_FORBIDDEN, "the %s tools are switched off", toolset->name),
                    "Unset their DBT_MCP_ENABLE_ variable.");
    if (chosen.count ? !strings_have(&chosen, toolset->name)
                     : door == DOOR_HTTP && !toolset->on_http)
        return fail(arena, ERR_FORBIDDEN, "--toolsets does not name %s", toolset->name);
    return NULL;
}

Error *catalog_admits(Arena *arena, const Tool *tool, Door door)
{
    if (!tool->toolset)
        return NULL;
    if (!tool->read_only && setting_bool("read_only"))
        return fail(arena, ERR_FORBIDDEN, "%s can change things, and --read-only is set",
                    tool->name);
    return toolset_admitted(arena, tool->toolset, door);
}

static bool is_served(const Toolset *toolset, Door door)
{
    AUTO(arena_release) Arena scratch = {0};
    return (toolset->on_mcp || door != DOOR_STDIO) && !toolset_admitted(&scratch, toolset, door) &&
           (!toolset->available || toolset->available(&scratch));
}

bool toolset_is_served(const char *name, Door door)
{
    for (const Toolset *toolset = toolsets; toolset->name; toolset++)
        if (text_is(toolset->name, name))
            return is_served(toolset, door);
    return false;
}

static void add_declared(JsonDoc *doc, Tools *tools, const Declared *table, const Toolset *toolset,
                         Door door)
{
    for (const Declared *declared = table; declared->name; declared++) {
        if (declared->toolset != toolset)
            continue;
        Tool tool = tool_declared(doc, declared);
        if (table != declared_tools || !catalog_admits(json_arena(doc), &tool, door))
            PUSH(json_arena(doc), tools, tool);
    }
}

const Catalog *catalog_of(Door door)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static Arena memory;
    static Catalog *catalogs[DOOR_HTTP + 1];
    LOCKED(&mutex);
    if (catalogs[door])
        return catalogs[door];
    Catalog *catalog = catalogs[door] = NEW(&memory, Catalog);
    JsonDoc *doc = json_doc(&memory);
    for (const Toolset *toolset = toolsets; toolset->name; toolset++) {
        if (!is_served(toolset, door))
            continue;
        add_declared(doc, &catalog->tools, declared_tools, toolset, door);
        add_declared(doc, &catalog->resources, declared_resources, toolset, door);
        add_declared(doc, &catalog->prompts, declared_prompts, toolset, door);
    }
    return catalog;
}

const Tool *tools_find(const Tools *tools, const char *name)
{
    for (size_t i = 0; i < tools->count; i++)
        if (text_is(tools->items[i].name, name))
            return &tools->items[i];
    return NULL;
}

Error *catalog_check_settings(Arena *arena)
{
    Strings chosen = setting_list(arena, "toolsets"), known = {0};
    for (const Toolset *toolset = toolsets; toolset->name; toolset++)
        PUSH(arena, &known, toolset->name);
    for (size_t i = 0; i < chosen.count; i++)
        if (!strings_have(&known, chosen.items[i]))
            return hint(
                fail(arena, ERR_CONFIG, "Unknown toolset: %s", chosen.items[i]),
                arena_printf(arena, "The toolsets are %s.", text_join(arena, &known, ", ")));
    return NULL;
}

void toolsets_start(Door door)
{
    for (const Toolset *toolset = toolsets; toolset->name; toolset++)
        if (toolset->start && is_served(toolset, door))
            toolset->start(door);
}

void toolsets_stop(void)
{
    for (const Toolset *toolset = toolsets; toolset->name; toolset++)
        if (toolset->stop)
            toolset->stop();
}
