#include <dlfcn.h>

int load_plugin(void)
{
    void *plugin = dlopen("libplugin.so", RTLD_NOW);

    return plugin && dlclose(plugin) == 0;
}
