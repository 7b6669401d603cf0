#include "tests/cuda/doubles/toolkits/toolkit.h"

static const int architectures[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
const Toolkit toolkit = {13, architectures, sizeof architectures / sizeof *architectures};
