/* The special functions, which are computed in float64. */
#pragma once

#include "kernels/bessel.h"
#include "kernels/cuda/device/arithmetic.cuh"
#include "kernels/gamma.h"
#include "kernels/integrals.h"

ON_ANY(T, lgamma, (T a), log_gamma(a))
ON_ANY(T, digamma, (T a), digamma(a))
ON_ANY(T, erfinv, (T a), inverse_erf(a))
ON_ANY(T, ndtri, (T a), normal_quantile(a))
ON_ANY(T, bessel_j0, (T a), j0((f64)a))
ON_ANY(T, bessel_j1, (T a), j1((f64)a))
ON_ANY(T, bessel_y0, (T a), y0((f64)a))
ON_ANY(T, bessel_y1, (T a), y1((f64)a))
ON_ANY(T, bessel_i0e, (T a), scaled_bessel_i(0, a))
ON_ANY(T, bessel_i1e, (T a), scaled_bessel_i(1, a))
ON_ANY(T, bessel_k0e, (T a), scaled_bessel_k(0, a))
ON_ANY(T, bessel_k1e, (T a), scaled_bessel_k(1, a))
ON_ANY(T, dawson, (T a), dawson(a))
ON_ANY(T, expint, (T a), exponential_integral(a))
ON_ANY(T, fresnel_cos, (T a), fresnel(a).cosine)
ON_ANY(T, fresnel_sin, (T a), fresnel(a).sine)
ON_ANY(T, spence, (T a), spence(a))
ON_ANY(T, igamma, (T a, T b), incomplete_gamma(a, b, false))
ON_ANY(T, igammac, (T a, T b), incomplete_gamma(a, b, true))
ON_ANY(T, betainc, (T a, T b, T c), incomplete_beta(a, b, c))
