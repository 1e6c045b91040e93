// Stands in for an NVIDIA driver that is installed, but too old to use.
int cuDriverGetVersion(int *version) {
    *version = 10000;
    return 0;
}
