/* Both documents are flat lists of a few kinds of tag, so it is enough to go from tag to tag. */
#include "rsp/description.h"

#include "base/error.h"
#include "base/text.h"
#include <ctype.h>
#include <stdlib.h>

enum { MAX_DOCUMENTS = 32 };

struct tag {
    const char *start, *end; /* between the angle brackets */
};

struct value {
    char text[64];
};

static bool next_tag(const char **rest, struct tag *tag)
{
    for (const char *open; (open = strchr(*rest, '<'));) {
        bool is_comment = starts_with(open, "<!--");
        const char *close = strstr(open, is_comment ? "-->" : ">");
        if (!close)
            break;
        *rest = close + 1;
        *tag = (struct tag){open + 1, close};
        if (!is_comment)
            return true;
    }
    return false;
}

static bool tag_is(const struct tag *tag, const char *name)
{
    return starts_with(tag->start, name) && strchr(" \t\r\n/>", tag->start[strlen(name)]);
}

/* It may go into a message or a request, so it ends at anything that is not part of a name. */
static struct value value_at(const char *text)
{
    struct value value = {0};
    text += strspn(text, " \t\r\n");
    for (size_t i = 0; i < sizeof value.text - 1 && text[i] &&
                       (isalnum((unsigned char)text[i]) || strchr("._-:/", text[i]));
         i++)
        value.text[i] = text[i];
    return value;
}

/* Empty if the tag has no such attribute. */
static struct value attribute(const struct tag *tag, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = tag->start + 1; at + length + 2 < tag->end; at++)
        if (isspace((unsigned char)at[-1]) && starts_with(at, name) && at[length] == '=')
            return value_at(at + length + 2);
    return (struct value){0};
}

static uint64_t number_of(struct value value)
{
    return strtoull(value.text, NULL, 0);
}

struct reader {
    struct description *description;
    struct client *client;
    unsigned documents, next_number;
};

static void add_register(struct reader *reader, const struct tag *tag)
{
    struct description *description = reader->description;
    struct value number = attribute(tag, "regnum");
    struct described_register reg = {.number = *number.text ? (unsigned)number_of(number)
                                                            : reader->next_number,
                                     .bits = (unsigned)number_of(attribute(tag, "bitsize"))};
    memcpy(reg.name, attribute(tag, "name").text, sizeof reg.name - 1);
    reader->next_number = reg.number + 1;
    if (description->register_count < MAX_DESCRIBED)
        description->registers[description->register_count++] = reg;
}

static void name_architecture(struct description *description, const char *name)
{
    if (!*description->architecture)
        snprintf(description->architecture, sizeof description->architecture, "%.31s", name);
}

static ob_status read_features(struct reader *reader, const char *annex, ob_error *error)
{
    static const char standard[] = "org.gnu.gdb.";
    if (++reader->documents > MAX_DOCUMENTS)
        return client_fail(reader->client, error,
                           "describes its core in more files than the limit of %d", MAX_DOCUMENTS);
    struct bytes text;
    struct tag tag;
    ob_status status = client_fetch(reader->client, &text, "features", annex, error);
    for (const char *rest = (char *)text.data; status == OB_OK && next_tag(&rest, &tag);) {
        if (tag_is(&tag, "reg"))
            add_register(reader, &tag);
        else if (tag_is(&tag, "xi:include"))
            status = read_features(reader, attribute(&tag, "href").text, error);
        else if (tag_is(&tag, "architecture"))
            name_architecture(reader->description, value_at(rest).text);
        else if (tag_is(&tag, "feature") && starts_with(attribute(&tag, "name").text, standard))
            name_architecture(reader->description, attribute(&tag, "name").text + strlen(standard));
    }
    free(text.data);
    return status;
}

static bool is_sound(const struct flash_area *area)
{
    return area->sector_size && area->sector_size <= MAX_SECTOR_SIZE &&
           area->size % area->sector_size == 0 && area->start + area->size > area->start;
}

static ob_status read_memory_map(struct description *description, struct client *client,
                                 ob_error *error)
{
    struct bytes text;
    struct tag tag;
    struct flash_area *area = NULL;
    ob_status status = client_fetch(client, &text, "memory-map", "", error);
    for (const char *rest = (char *)text.data; status == OB_OK && next_tag(&rest, &tag);) {
        if (tag_is(&tag, "memory")) {
            bool is_flash = strcmp(attribute(&tag, "type").text, "flash") == 0 &&
                            description->flash_count < MAX_FLASH_AREAS;
            area = is_flash ? &description->flash[description->flash_count++] : NULL;
            if (area)
                *area = (struct flash_area){number_of(attribute(&tag, "start")),
                                            number_of(attribute(&tag, "length"))};
        } else if (area && tag_is(&tag, "property") &&
                   strcmp(attribute(&tag, "name").text, "blocksize") == 0) {
            area->sector_size = number_of(value_at(rest));
        }
    }
    free(text.data);
    for (size_t i = 0; i < description->flash_count && status == OB_OK; i++)
        if (!is_sound(&description->flash[i]))
            status = client_fail(client, error, "has flash in its map that is not whole sectors");
    return status;
}

ob_status description_fetch(struct description *description, struct client *client, ob_error *error)
{
    if (client->has_description)
        TRY(read_features(&(struct reader){description, client}, "target.xml", error));
    return client->has_memory_map ? read_memory_map(description, client, error) : OB_OK;
}

const struct described_register *description_register(const struct description *description,
                                                      const char *name)
{
    for (size_t i = 0; i < description->register_count; i++)
        if (strcmp(description->registers[i].name, name) == 0)
            return &description->registers[i];
    return NULL;
}

const struct flash_area *description_flash(const struct description *description, uint64_t address,
                                           uint64_t size)
{
    const struct flash_area *lowest = NULL;
    for (const struct flash_area *at = description->flash;
         at < description->flash + description->flash_count; at++)
        if (ranges_overlap(at->start, at->size, address, size) &&
            (!lowest || at->start < lowest->start))
            lowest = at;
    return lowest;
}
