#include "tests/cuda/doubles/toolkits/toolkit.h"

static const int architectures[] = {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90};
const Toolkit toolkit = {12, architectures, sizeof architectures / sizeof *architectures};
