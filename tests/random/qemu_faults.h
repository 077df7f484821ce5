/* Where QEMU 7.2 cannot be the judge, and why. */
#ifndef TESTS_RANDOM_QEMU_FAULTS_H
#define TESTS_RANDOM_QEMU_FAULTS_H

#include "program.h"

/* Instructions that are kept out of QEMU's programs. */
bool qemu_gets_wrong(const struct program *program, const struct insn *insn, unsigned vtype);

/* Copies from our outcome to QEMU's whatever it is known to get wrong in this record. */
void qemu_forgive(const struct program *program, size_t index, const struct record *ours,
                  struct record *theirs);

#endif
