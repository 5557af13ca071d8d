#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <omp.h>
#include <thread>
#include <vector>

static std::mutex page_mutex;
static std::condition_variable page_loaded;
static std::vector<int> page;

static void load_page()
{
    std::vector<int> rows;

    for (int block = 0; block < 600; block++) {
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        rows.insert(rows.end(), 256, block);
    }
    std::lock_guard<std::mutex> lock(page_mutex);
    page = std::move(rows);
    page_loaded.notify_all();
}

__attribute__((noinline)) static size_t count_paged_rows()
{
    std::unique_lock<std::mutex> lock(page_mutex);
    page_loaded.wait(lock, [] { return !page.empty(); });
    return page.size();
}

int main()
{
    std::thread pager(load_page);
    size_t rows = 0;

    puts("READY");
    fflush(stdout);
#pragma omp parallel num_threads(4)
    if (omp_get_thread_num() >= 2) {
#pragma omp critical(page_cache)
        rows += count_paged_rows();
    }
    pager.join();
    return rows == 0;
}
