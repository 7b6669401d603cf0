/* The parts of the C library that the headers shared with the CPU need. NVRTC has the functions, but no headers. */
#pragma once

typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

#define UINT64_C(number) number##ULL
#define DBL_EPSILON 0x1p-52
#define INFINITY __int_as_float(0x7F800000)
#define NAN __int_as_float(0x7FC00000)
#define M_PI 3.14159265358979323846
#define M_PI_2 (M_PI / 2)
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880

inline double lgamma_r(double x, int *) {
    return lgamma(x);
}
