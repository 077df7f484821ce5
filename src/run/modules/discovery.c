/* Finds which modules a program has loaded, by walking its loader's list. */
#include "run/modules/modules.h"

#include "run/host/host.h"

#define MODULE_LIST "ob_modules" /* ORDER: device/module/outboard/module.h */

enum { MAX_INSTANCES = 256 };

static bool is_known(const ob_image *image, const ob_module_header *header, uint64_t file,
                     uint64_t ram)
{
    uint64_t in_ram = ram;
    const ob_image *with_code = image_holding(image, &file),
                   *with_data = image_holding(image, &in_ram);
    return with_code->build_id == module_id(header) && file == MODULE_FILE_ADDRESS &&
           (!header->ram_size || (with_data->build_id == module_id(header) &&
                                  with_data->moves[MOVE_DATA].range.address == ram));
}

/* The program may have overwritten any of this. */
void modules_discover(ob_session *session)
{
    ob_image *image = &session->with_modules;
    const struct symbol *list = session->image == image ? image_find(image, MODULE_LIST) : NULL;
    uint64_t next, file, ram;
    if (!list || !guest_read_number(session, list->address, 4, &next))
        return;
    for (unsigned i = 0; i < MAX_INSTANCES && next; i++) {
        uint8_t stored[sizeof(ob_module_header)];
        uint64_t instance = next; /* ORDER: ob_module */
        if (!guest_read_number(session, instance, 4, &next) ||
            !guest_read_number(session, instance + 4, 4, &file) ||
            !guest_read_number(session, instance + 8, 4, &ram) ||
            !guest_read(session, file, stored, sizeof stored) ||
            memcmp(stored, OB_MODULE_MAGIC, strlen(OB_MODULE_MAGIC)) != 0)
            return;
        ob_module_header header = module_header_from(stored);
        if (!is_known(image, &header, file, ram))
            image_add_module(image, side_file_find(image, &header), &header, (uint32_t)file,
                             (uint32_t)ram, NULL);
    }
}

/* The caller's image is not ours to change, so modules are added to a shallow copy. */
const ob_image *modules_expect(ob_session *session, const ob_image *image)
{
    if (!image_find(image, MODULE_LIST))
        return image;
    session->with_modules = *image;
    session->callers_modules = image->module;
    return &session->with_modules;
}

void modules_forget(ob_session *session)
{
    for (ob_image *module; (module = session->with_modules.module) != session->callers_modules;) {
        session->with_modules.module = module->module;
        module->module = NULL;
        ob_image_free(module);
    }
    session->callers_modules = session->with_modules.module = NULL;
}
