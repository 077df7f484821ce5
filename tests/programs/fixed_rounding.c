/* Conversions with a rounding mode of their own, against the plain ones under that mode. */
#include <riscv_vector.h>
#include <stdbool.h>

static uint64_t state = 1;

/* Applies a conversion to one element with frm set to `mode`, and gives the flags too. */
#define CONVERT(instruction, sew, mode, in, flags)                                            \
    ({                                                                                        \
        uint64_t out_;                                                                        \
        __asm__ volatile("vsetivli x0, 1, e64, m1, tu, mu\n vmv.s.x v8, %2\n vmv.v.i v4, 0\n" \
                         "vsetivli x0, 1, " sew ", m1, tu, mu\n fsrmi " mode                  \
                         "\n fsflags x0\n" instruction " v4, v8\n"                            \
                         "frflags %1\n vsetivli x0, 1, e64, m1, tu, mu\n vmv.x.s %0, v4"      \
                         : "=r"(out_), "=r"(flags)                                            \
                         : "r"(in)                                                            \
                         : "v4", "v5", "v8", "v9", "vl", "vtype");                            \
        out_;                                                                                 \
    })

#define TRUNCATES(family, form, sew, in)                   \
    (CONVERT(family ".rtz." form, sew, "3", in, flags) ==  \
         CONVERT(family "." form, sew, "1", in, wanted) && \
     flags == wanted)

static bool converts_well(uint32_t single, uint64_t twice)
{
    unsigned long flags, wanted;
    uint64_t odd = CONVERT("vfncvt.rod.f.f.w", "e32", "3", twice, flags);
    uint64_t truncated = CONVERT("vfncvt.f.f.w", "e32", "1", twice, wanted);
    /* NOLINTBEGIN(misc-redundant-expression): it does not look into the assembly */
    return odd == (truncated | (wanted & 1)) && flags == wanted &&
           TRUNCATES("vfcvt", "x.f.v", "e32", single) &&
           TRUNCATES("vfcvt", "xu.f.v", "e64", twice) &&
           TRUNCATES("vfwcvt", "x.f.v", "e32", single) &&
           TRUNCATES("vfwcvt", "xu.f.v", "e32", single) &&
           TRUNCATES("vfncvt", "x.f.w", "e16", single) &&
           TRUNCATES("vfncvt", "xu.f.w", "e32", twice);
    /* NOLINTEND(misc-redundant-expression) */
}

int main(void)
{
    for (int i = 0; i < 5000; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        uint64_t exponent = (state >> 20) % 72, sign = state >> 63,
                 fraction = state >> 11 << i % 50;
        if (!converts_well(
                (uint32_t)(sign << 31 | (exponent + 124) << 23 | (fraction >> 29 & 0x7fffff)),
                sign << 63 | (exponent + 1020) << 52 | (fraction & 0xfffffffffffff)))
            return 1;
    }
    return 0;
}
