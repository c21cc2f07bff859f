#include "formats/perf/emit/chains.h"

#include "codec/unwind.h"

// A call chain has these marks between the addresses of each context.
#define FIRST_MARK ((uint64_t)-4095)
#define MARK_OF_KERNEL ((uint64_t)-128)
#define BRANCH_SIZE 24

// How perf's numbers for an architecture's registers relate to DWARF's.
typedef struct Architecture {
    const char *names; // the starts of what uname may say, with spaces between
    unsigned word_size, register_count, stack_pointer;
    unsigned perf_pc;
    uint64_t code_mask;
    const uint8_t *perf_numbers; // by DWARF's; NULL if they are the same
} Architecture;

static const Architecture ARCHITECTURES[] = {
    {"x86_64 amd64", 8, 16, 7, 8, UINT64_MAX,
     (const uint8_t[]){0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23}},
    {"x86_64 amd64 i386 i586 i686", 4, 8, 4, 8, UINT32_MAX,
     (const uint8_t[]){0, 2, 3, 1, 7, 6, 4, 5}},
    {"aarch64 arm64", 8, 32, 31, 32, (UINT64_C(1) << 48) - 1, NULL},
    {"arm", 4, 15, 13, 15, UINT32_MAX - 1, NULL},
    {"riscv64", 8, 32, 2, 0, UINT64_MAX, NULL},
};

static const Architecture *architecture_of(const char *name, unsigned word_size) {
    for (const Architecture *arch = ARCHITECTURES; arch < ARCHITECTURES + COUNT_OF(ARCHITECTURES);
         arch++)
        for (weft_text rest = text_of(arch->names); rest.data && arch->word_size == word_size;) {
            weft_text start = text_split(&rest, ' ');
            if (strncmp(name, start.data, start.size) == 0)
                return arch;
        }
    return NULL;
}

// A return address may lie in the next line or function, so a caller is looked up just before it.
static ALWAYS_INLINE void add_link(Chains *chains, uint64_t address, bool is_return,
                                   bool is_in_kernel) {
    if (address && chains->count < MAX_CHAIN)
        chains->links[chains->count++] = (Link){address - is_return, is_in_kernel};
}

// Stops after the first address of user space if `needs_user_callers` is false.
static void add_callchain(Chains *chains, const PerfSample *sample, bool needs_user_callers) {
    bool is_in_kernel = sample->is_in_kernel, is_return = false;
    for (size_t at = 0; at < sample->callchain.size; at += 8) {
        uint64_t address = load_le64(sample->callchain.data + at);
        if (UNLIKELY(address >= FIRST_MARK)) {
            is_in_kernel = address == MARK_OF_KERNEL;
            is_return = false;
        } else if (needs_user_callers || is_in_kernel || !is_return) {
            add_link(chains, address, is_return, is_in_kernel);
            is_return = true;
        }
    }
    if (!chains->count)
        add_link(chains, sample->ip, false, sample->is_in_kernel);
}

// A sample has only the registers whose bits are set.
static bool read_register(const PerfSample *sample, unsigned number, uint64_t *value) {
    uint64_t mask = sample->event->user_registers, bit = UINT64_C(1) << number;
    if (mask & bit)
        *value =
            load_le64(sample->registers.data + 8 * (size_t)__builtin_popcountll(mask & (bit - 1)));
    return mask & bit;
}

static bool start_unwinding(Unwinder *unwinder, const Architecture *arch,
                            const PerfSample *sample) {
    *unwinder = (Unwinder){.register_count = arch->register_count,
                           .stack_pointer = arch->stack_pointer,
                           .word_size = arch->word_size,
                           .code_mask = arch->code_mask,
                           .is_interrupted = true,
                           .stack = sample->user_stack};
    for (unsigned i = 0; i < arch->register_count; i++)
        if (read_register(sample, arch->perf_numbers ? arch->perf_numbers[i] : i,
                          &unwinder->registers[i]))
            unwinder->known |= UINT64_C(1) << i;
    unwinder->stack_start = unwinder->registers[arch->stack_pointer];
    return read_register(sample, arch->perf_pc, &unwinder->pc);
}

// Replaces the links of user space. Returns whether it reached the outermost function.
static bool unwind(Chains *chains, const PerfSample *sample, int64_t ts) {
    const Architecture *arch = architecture_of(chains->arch, sample->is_32_bit ? 4 : 8);
    Unwinder unwinder;
    if (!arch || !start_unwinding(&unwinder, arch, sample))
        return false;
    while (chains->count && !chains->links[chains->count - 1].is_in_kernel)
        chains->count--;
    UnwindStep step = UNWOUND_TO_CALLER;
    while (step == UNWOUND_TO_CALLER && unwinder.pc && chains->count < MAX_CHAIN) {
        add_link(chains, unwinder.pc, !unwinder.is_interrupted, false);
        uint64_t address = chains->links[chains->count - 1].address;
        const Site *site = namer_find(&chains->namer, chains->space, address, ts)->site;
        Dwarf_Frame *rules = NULL;
        if (site->binary && !binary_unwind_rules(site->binary, site->address, &rules))
            chains->namer.stacks->failed = true;
        step = rules ? unwind_step(&unwinder, rules) : UNWINDING_FAILED;
    }
    return step == UNWOUND_TO_END;
}

static void gather_links(Chains *chains, const PerfSample *sample, int64_t ts) {
    chains->count = 0;
    add_callchain(chains, sample, !sample->calls.size);
    for (size_t at = 0; at < sample->calls.size; at += BRANCH_SIZE)
        add_link(chains, load_le64(sample->calls.data + at), false, false);
    bool has_copy = sample->registers.size && sample->event->sample_type & HAS_USER_STACK;
    chains->is_incomplete = has_copy && !unwind(chains, sample, ts);
}

static void enter_process(Chains *chains, int64_t pid, int64_t ts) {
    if (pid == chains->pid && is_valid_at(chains->space_validity, ts))
        return;
    chains->pid = pid;
    chains->space_validity = ALWAYS_VALID;
    chains->space = perf_find_space(chains->namer.index, pid, ts, &chains->space_validity);
    chains->last_count = 0;
}

// How many of the outermost links the last sample had too.
static size_t count_shared(const Chains *chains) {
    size_t shared = 0;
    for (; shared < MIN(chains->count, chains->last_count); shared++) {
        const Link *link = &chains->links[chains->count - 1 - shared];
        if (link->address != chains->last_links[shared].address ||
            link->is_in_kernel != chains->last_links[shared].is_in_kernel)
            break;
    }
    return shared;
}

// Sets `last_validity` to the times at which the same sample would have this stack.
static uint32_t build_stack(Chains *chains, const PerfSample *sample, int64_t ts) {
    Namer *namer = &chains->namer;
    if (!is_valid_at(chains->last_validity, ts))
        chains->last_count = 0;
    gather_links(chains, sample, ts);
    size_t depth = count_shared(chains);
    uint32_t stack = depth ? chains->last_stacks[depth - 1] : NO_STACK;
    if (!depth)
        chains->last_validity = ALWAYS_VALID;
    for (; depth < chains->count; depth++) {
        Link link = chains->last_links[depth] = chains->links[chains->count - 1 - depth];
        const AddressSpace *space = link.is_in_kernel ? &namer->index->kernel : chains->space;
        const RecentSite *found = namer_find(namer, space, link.address, ts);
        validity_narrow(&chains->last_validity, found->validity.from, found->validity.until);
        if (LIKELY(found->only_frame != NO_NUMBER))
            stack = stacks_call(namer->stacks, stack, found->only_frame);
        else
            for (uint32_t i = 0; i < found->site->frame_count; i++)
                stack = stacks_call(namer->stacks, stack, found->site->frames[i]);
        chains->last_stacks[depth] = stack;
    }
    chains->last_count = chains->count;
    return stack;
}

static uint64_t hash_chain(const PerfSample *sample) {
    uint64_t parts[] = {hash_bytes(sample->callchain), (uint64_t)sample->pid, sample->ip,
                        sample->is_in_kernel};
    return hash_bytes(KEY_OF(parts));
}

static KnownChain *places_of(Chains *chains, uint64_t hash) {
    return &chains->known[hash % (KNOWN_CHAINS / 2) * 2];
}

void chains_expect(Chains *chains, const PerfSample *sample) {
    const KnownChain *known = places_of(chains, hash_chain(sample));
    __builtin_prefetch(&known[0]);
    __builtin_prefetch(&known[1].stack);
}

uint32_t chains_stack_of(Chains *chains, const PerfSample *sample) {
    int64_t ts = sample->ts == UNKNOWN ? INT64_MAX - 1 : sample->ts;
    enter_process(chains, sample->pid, ts);
    if (!sample->callchain.size || sample->calls.size || sample->registers.size)
        return build_stack(chains, sample, ts);
    uint64_t hash = hash_chain(sample);
    KnownChain *known = places_of(chains, hash);
    chains->is_incomplete = false;
    for (int i = 0; i < 2; i++)
        if (known[i].hash == hash && is_valid_at(known[i].validity, ts))
            return known[i].stack;
    uint32_t stack = build_stack(chains, sample, ts);
    known[1] = known[0];
    known[0] = (KnownChain){hash, chains->last_validity, stack};
    validity_narrow(&known->validity, chains->space_validity.from, chains->space_validity.until);
    return stack;
}
