#include <stdexcept>

int schema_count;

__attribute__((noinline)) void register_schema()
{
    if (schema_count++)
        throw std::runtime_error("schema graph.v1 registered twice");
}

static struct Registrar {
    Registrar()
    {
        register_schema();
    }
} registrar;
