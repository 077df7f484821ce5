/* Whether an image fits a machine. The compiler driver and the loader both ask. */
#ifndef TOOLCHAIN_FIT_H
#define TOOLCHAIN_FIT_H

#include "image/image.h"
#include "machine/machine.h"

/* Where a launcher maps the code of kernels that were linked as RefSi's are. */
#define CODE_WINDOW ((ob_range){0x10000, 0x7ff0000})

ob_status image_check_architecture(const ob_image *image, ob_error *error);

/* NULL if image_check_architecture refuses it. */
const struct family *image_family(const ob_image *image);

/* Its family and its word size. The message names neither the image nor the machine. */
ob_status image_check_core(const ob_image *image, const ob_machine *machine, ob_error *error);

/* Each error lists the machines that the image does fit. The first leaves out the entry point. */
ob_status image_check_memory(const ob_image *image, const ob_machine *machine, ob_error *error);
ob_status image_check_fit(const ob_image *image, const ob_machine *machine, ob_error *error);

#endif
