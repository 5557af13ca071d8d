/* Finds why a process aborted, even if its stderr is a pipe. glibc's message and libstdc++'s
 * exception each have a header that marks them, and the callers of abort() leave a pointer to it in
 * a register or near the top of the stack. So no library's symbols are needed. */
#pragma once

#include "python_copy.h"
#include "registers.h"

#define WORDS_SEARCHED 128
#define LOWEST_POINTER 0x10000

/* From libstdc++'s _Unwind_Exception, which follows its own header and precedes the object. */
#define GNU_EXCEPTION_CLASS 0x474e5543432b2b00ULL /* "GNUCC++" */
#define GNU_DEPENDENT_CLASS (GNU_EXCEPTION_CLASS + 1)
#define BASES_FOLLOWED 4
#define EXCEPTION_REFERENCES (-96)
#define EXCEPTION_TYPE (-80)
#define EXCEPTION_OBJECT 32
#define MAX_EXCEPTION_REFERENCES 16 /* a freed one has the allocator's pointer there */

DEFINE_SCRATCH(last_words_record)

VERIFIED_ONCE int emit_last_words(uint32_t kind, uint64_t address)
{
    struct last_words_record *record = get_last_words_record();
    const struct copier *copier = get_copier();
    if (!record || !copier ||
        bpf_probe_read_user_str(record->text, sizeof(record->text), (const void *)address) <= 1)
        return false;
    record->header = header_of(RECORD_DEATH_LAST_WORDS, sizeof(*record), copier->pid);
    record->kind = kind;
    return emit(record, sizeof(*record), false);
}

/* Any other mapping could be a device's. */
static __always_inline bool is_anonymous(uint64_t address)
{
    const struct vm_area_struct *vma = own_mapping_at(address);
    return vma && !BPF_CORE_READ(vma, vm_file);
}

static __always_inline bool is_relocated_constant(uint64_t address)
{
    const struct vm_area_struct *vma = own_mapping_at(address);
    return vma && (BPF_CORE_READ(vma, vm_flags) & VM_ACCOUNT);
}

VERIFIED_ONCE int emit_text_at(uint32_t kind, uint64_t member)
{
    const uint64_t text = peek_word(member);
    return is_anonymous(text) && emit_last_words(kind, text);
}

/* In a type_info and in a standard exception, the string follows the vtable pointer. A type_info
 * then has its base class, if it has just one. */
static __always_inline void emit_exception(uint64_t header)
{
    uint64_t type = peek_word(header + EXCEPTION_TYPE);
    for (int i = 0; i < BASES_FOLLOWED; i++) {
        if (!emit_last_words(WORDS_EXCEPTION_TYPE, peek_word(type + sizeof(uint64_t))))
            break;
        type = peek_word(type + 2 * sizeof(uint64_t));
        if (!is_relocated_constant(type))
            break;
    }
    emit_text_at(WORDS_EXCEPTION_TEXT, header + EXCEPTION_OBJECT + sizeof(uint64_t));
    emit_text_at(WORDS_EXCEPTION_LATER_TEXT, header + EXCEPTION_OBJECT + 4 * sizeof(uint64_t));
}

/* Returns whether the word points at last words. */
VERIFIED_ONCE int follow_to_last_words(uint64_t word)
{
    if (word < LOWEST_POINTER || word % 16 || !is_anonymous(word))
        return false;
    const uint64_t first = peek_word(word);
    /* What __abort_msg points to is a mapping that starts with its own size. */
    if (word % SMALLEST_PAGE == 0 && (uint32_t)first == bytes_in_pages(1))
        return emit_last_words(WORDS_OF_LIBC, word + sizeof(uint32_t));
    /* What rethrow_exception throws has the original object in place of a type. */
    if (first == GNU_DEPENDENT_CLASS)
        word = peek_word(word + EXCEPTION_TYPE) - EXCEPTION_OBJECT;
    if ((first != GNU_EXCEPTION_CLASS && first != GNU_DEPENDENT_CLASS) || !is_anonymous(word) ||
        (uint32_t)peek_word(word + EXCEPTION_REFERENCES) - 1 >= MAX_EXCEPTION_REFERENCES)
        return false;
    emit_exception(word);
    return true;
}

VERIFIED_ONCE int search_stack_for_last_words(uint64_t sp)
{
    for (uint64_t i = 0; i < WORDS_SEARCHED; i++)
        if (follow_to_last_words(peek_word(sp + i * sizeof(uint64_t))))
            return true;
    return false;
}

static __always_inline void save_last_words(const struct registers *registers)
{
    for (int i = 0; i < REGISTER_PC; i++)
        if (follow_to_last_words(registers->value[i]))
            return;
    search_stack_for_last_words(registers->value[REGISTER_SP]);
}
