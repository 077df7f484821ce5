/* The uses that are findings, and how the host gets to hear of them. */
#include "sim/check/shadow.h"

#include "sim/board.h"

/* The address in memory that ends in these 32 bits. */
static uint64_t whole_address(const struct hart_shadow *shadow, uint32_t low)
{
    for (const struct shadow_memory *at = shadow->views; at < shadow->views + shadow->view_count;
         at++)
        if (low - (uint32_t)at->base < at->size)
            return at->base + (low - (uint32_t)at->base);
    return low;
}

ob_finding finding_from(const struct hart_shadow *shadow, ob_misuse misuse, struct origin origin)
{
    ob_finding finding = {misuse, .origin_pc = OB_UNKNOWN};
    if (origin.pc || origin.detail)
        finding.origin_pc = whole_address(shadow, origin.pc & ~1U);
    if (origin_is_agnostic(origin)) {
        finding.origin = origin.detail & ~(unsigned)SPILLED;
        finding.spilled = origin.detail & SPILLED;
    } else {
        finding.origin_address = whole_address(shadow, origin.detail);
    }
    return finding;
}

/* Adds it to the set, unless that is full. */
static bool is_new(struct checker *checker, uint64_t hash)
{
    size_t slot = hash % COUNT_OF(checker->reported);
    for (hash |= 1; checker->reported[slot]; slot = (slot + 1) % COUNT_OF(checker->reported))
        if (checker->reported[slot] == hash)
            return false;
    if (checker->report_count == MAX_REPORTS)
        return false;
    checker->report_count++;
    checker->reported[slot] = hash;
    return true;
}

/* 0 if ra is being used for something else. */
static uint64_t last_call(const struct hart *hart)
{
    for (unsigned length = 2; length <= 4; length += 2) {
        const struct site *site = code_find(&hart->engine->code, hart_x(hart, X_RA) - length);
        if (site && insn_is_call(&site->insn))
            return site->pc;
    }
    return 0;
}

/*
 * A loop must not ask the host for a backtrace on every trip. But a library routine may have
 * several callers at fault, so the last call helps to tell findings apart.
 */
void report_finding(struct hart *hart, ob_finding finding, const ob_wait *listener)
{
    uint64_t hash =
        hash_mix(hash_mix(finding.pc, finding.misuse << 1 | finding.partly), finding.origin_pc);
    for (size_t i = 0; i < OB_MAX_TRANSFER_CALLS; i++)
        hash = hash_mix(hash, finding.transfer.calls[i]);
    if (!listener || !listener->found ||
        !is_new(hart->shadow->checker, hash_mix(hash, last_call(hart))))
        return;
    finding.hart = hart->id;
    hart->sim->selected = hart;
    listener->found(listener->context, &finding);
}

static void report(struct hart *hart, const struct site *site, ob_misuse misuse, struct doubt doubt,
                   uint64_t address)
{
    ob_finding finding = finding_from(hart->shadow, misuse, doubt.origin);
    finding.pc = site->pc;
    finding.address = address;
    finding.partly = doubt.undefined && !(doubt.undefined & 0xff);
    report_finding(hart, finding, hart->sim->wait);
}

void check_use(struct hart *hart, const struct site *site, ob_misuse misuse, struct doubt doubt)
{
    if (doubt.undefined)
        report(hart, site, misuse, doubt, site->pc);
}

/* NULL if the range touches none. */
static const ob_range *constant_in(struct hart_shadow *shadow, uint64_t address, size_t size)
{
    const struct checker *checker = shadow->checker;
    const struct shadow_memory *memory = memory_holding(shadow, address, size);
    if (!memory || !is_guarded(memory, address, size))
        return NULL;
    for (const ob_range *at = checker->constants; at < checker->constants + checker->constant_count;
         at++)
        if (ranges_overlap(at->address, at->size, address, size))
            return at;
    return NULL;
}

static bool leaves_the_core(const struct sim *sim, uint64_t address, size_t size)
{
    const struct region *regions = sim->machine->regions;
    for (size_t i = 0; i < sim->machine->region_count; i++)
        if (!sim->memories[i] && range_holds(regions[i].base, regions[i].size, address, size))
            return true;
    return ranges_overlap(sim->doorbell.address, sim->doorbell.size, address, size);
}

void check_load(struct hart *hart, const struct site *site, uint64_t address, size_t size)
{
    check_flights(hart, site, LOADS, address, size);
    if (address < hart->shadow->null_size)
        report(hart, site, OB_MISUSE_NULL, NO_DOUBT, address);
}

void check_store(struct hart *hart, const struct site *site, uint64_t address, size_t size,
                 struct doubt doubt)
{
    check_flights(hart, site, STORES, address, size);
    if (constant_in(hart->shadow, address, size))
        report(hart, site, OB_MISUSE_CONSTANT, NO_DOUBT, address);
    if (doubt.undefined && leaves_the_core(hart->sim, address, size))
        report(hart, site, OB_MISUSE_OUTPUT, doubt, address);
}

void check_destination(struct hart *hart, const struct dma_copy *copy)
{
    for (uint64_t row = 0; row < copy->rows * copy->planes; row++) {
        uint64_t address = copy->to.address + dma_row_offset(copy, &copy->to, row);
        const ob_range *constant = constant_in(hart->shadow, address, copy->bytes);
        if (constant) {
            ob_finding finding = {OB_MISUSE_CONSTANT, .pc = hart->pc,
                                  .address = MAX(address, constant->address),
                                  .origin_pc = OB_UNKNOWN};
            report_finding(hart, finding, hart->sim->wait);
            return;
        }
    }
}
