/* libstdc++ has both kinds of string, so the real ones are read here. */
#include <dlfcn.h>
#include <sys/uio.h>
#include <unistd.h>

#include "unit.h"
#include "worker/groups/cxx_objects.h"

#define OLD_CLASS "_ZNSs"
#define NEW_CLASS "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"

static bool read_own(UNUSED void *context, uint64_t address, void *bytes, size_t size)
{
    const struct iovec to = {bytes, size}, from = {(void *)address, size};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)size;
}

static void check_strings(const char *constructor, const char *destructor,
                          enum cxx_string_size size)
{
    void *library = dlopen("libstdc++.so.6", RTLD_NOW);
    assert_non_null(library);
    void (*construct)(void *, const char *, const void *) = dlsym(library, constructor);
    void (*destroy)(void *) = dlsym(library, destructor);
    assert_true(construct && destroy);

    AUTO(memory_clear) struct memory memory = {.read_live = read_own};
    const char *const texts[] = {"", "0", "nccl:all_reduce", "[PG ID 0 PG GUID 0 Rank 3] "};
    ARRAY_FOREACH(text, texts) {
        uint64_t object[CXX_STRING_NEW / WORD] = {0};
        construct(object, *text, "");
        AUTO_FREE char *found = cxx_string(&memory, (uint64_t)object, size);
        assert_non_null(found);
        assert_string_equal(found, *text);
        /* The kind that a wheel has is told by this. */
        if (size == CXX_STRING_NEW && **text)
            assert_null(cxx_string(&memory, (uint64_t)object, CXX_STRING_OLD));
        destroy(object);
    }
}

TEST(strings_of_the_old_abi_are_read)
{
    check_strings(OLD_CLASS "C1EPKcRKSaIcE", OLD_CLASS "D1Ev", CXX_STRING_OLD);
}

TEST(strings_of_the_new_abi_are_read_and_not_taken_for_old_ones)
{
    check_strings(NEW_CLASS "C1EPKcRKS3_", NEW_CLASS "D1Ev", CXX_STRING_NEW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_of_the_old_abi_are_read),
        cmocka_unit_test(strings_of_the_new_abi_are_read_and_not_taken_for_old_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
