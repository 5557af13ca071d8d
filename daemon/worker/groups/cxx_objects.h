/* Objects of libstdc++ in a process's memory, each checked by its shape. */
#pragma once

#include "model/memory.h"

#define WORD 8ULL
#define CXX_VECTOR_SIZE (3 * WORD)

/* 0 if it cannot be read. */
uint64_t cxx_word(struct memory *memory, uint64_t address);
uint32_t cxx_half_word(struct memory *memory, uint64_t address);

/* Where an object from malloc ends, if that is within `largest` bytes. */
uint64_t cxx_end_of(struct memory *memory, uint64_t object, uint64_t largest);

/* The mangled name of a polymorphic object's class, from its type_info; or NULL. */
char *cxx_class_of(struct memory *memory, uint64_t object);

/* The size of a std::string. pip's wheels of PyTorch before 2.7 have the old one. */
enum cxx_string_size {
    CXX_STRING_OLD = WORD,
    CXX_STRING_NEW = 4 * WORD,
};

/* A short std::string, or NULL. */
char *cxx_string(struct memory *memory, uint64_t address, enum cxx_string_size size);

struct cxx_vector {
    uint64_t items, bytes;
};

/* Empty unless a std::vector is there. */
struct cxx_vector cxx_vector(struct memory *memory, uint64_t address);
