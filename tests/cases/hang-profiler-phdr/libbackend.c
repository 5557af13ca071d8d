int backend_version(void)
{
    return 1;
}
