// Stands in for an NVIDIA driver that is installed, but too old to use.
int cuDriverGetVersion(int *version) { // NOLINT(readability-identifier-naming): the driver's name
    *version = 10000;
    return 0;
}
