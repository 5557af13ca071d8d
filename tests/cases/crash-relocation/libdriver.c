int value;
int *needs_relocation = &value;
