/* usage: throw standard|own|nothing. Ends in std::terminate. */
#include <exception>
#include <stdexcept>
#include <string>

namespace engine
{
struct ShapeError : std::exception {
    const char *what() const noexcept override
    {
        return "rank 3 is not 4";
    }
};
} // namespace engine

int main(int argc, char **argv) // NOLINT(bugprone-exception-escape)
{
    const std::string what = argv[argc - 1];
    if (what == "standard")
        throw std::out_of_range("no layer 13");
    if (what == "own")
        throw engine::ShapeError();
    std::terminate();
}
