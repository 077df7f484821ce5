/* Which machine an image is for. */
#include "base/error.h"
#include "base/file.h"
#include "toolchain/fit.h"

ob_status ob_machine_for_image(ob_machine **machine, const ob_image *image,
                               const char *const *settings, ob_error *error)
{
    *machine = NULL;
    TRY(image_check_architecture(image, error));
    if (image->machine_text)
        return machine_parse(machine, image->machine_text,
                             path_format("the machine recorded in %s", image->name).text, settings,
                             error);

    static const char *const usual[] = {
        [FAMILY_RISCV] = "virt32", [FAMILY_ARM] = "stm32f4", [FAMILY_MIPS] = "malta"};
    TRY(ob_machine_open(machine, image->xlen == 32 ? usual[image_family(image)->kind] : "virt64",
                        settings, error));
    ob_status status = image_check_fit(image, *machine, error);
    if (status != OB_OK) {
        ob_machine_free(*machine);
        *machine = NULL;
    }
    return status;
}
