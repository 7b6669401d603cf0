/* Matrix products that end inside a strip and a panel, cross blocks of depth, and split over threads each way. */
#include "tests/support/op_case.h"

const OpCase product_cases[] = {
    {"MatMul", "[7,5] [5,19]"},
    {"MatMul", "[5,7] [5,19]", "transpose_a=true"},
    {"MatMul", "[7,21] [19,21]", "transpose_b=true"},
    {"MatMul", "[21,103] [35,21]", "transpose_a=true transpose_b=true"},
    {"MatMul", "[1,37] [37,1]"},
    {"MatMul", "[9,1] [1,9]", "transpose_a=true transpose_b=true"},
    {"MatMul", "[3,0] [0,4]"},
    {"MatMul", "[101,53] [53,67]"},
    {"MatMul", "[5,9001] [9001,11]"},
    {"MatMul", "[3,401] [401,421]"},
    {"MatMul", "int32[2,3]:-9..9 int32[3,4]:-9..9"},
    {"BatchMatMul", "[2,3,4,5] [2,3,4,6]", "adj_x=true"},
    {"BatchMatMulV2", "[2,1,4,5] [3,6,5]", "adj_y=true"},
    {"BatchMatMulV2", "[2,3,4,5] [5,6]"},
    {"BatchMatMulV2", "[7,31,29] [7,29,33]"},
    {"BatchMatMulV2", "int64[2,1,2,3]:-9..9 int64[4,3,5]:-9..9"},
    {"BatchMatMulV3", "float64[4,5] int8[2,5,3]", "Tout=float64"},
    {"SparseMatMul", "float32=[[1,0,2],[0,3,0]] bfloat16=[[0,4],[5,0]]", "transpose_a=true a_is_sparse=true"},
    {"Einsum", "[2,5,3,4] [2,6,3,4]", "equation='aecd,abcd->acbe'"},
    {"Einsum", "[2,1,3,4] [5,4,6]", "equation='...ij,...jk->...ki'", NEEDS_RANKS},
    {"Einsum", "[3,3,4] [5,2]", "equation='iij,kl->li'"},
    {"Einsum", "[4,4]", "equation='ii->'"},
    {"XlaEinsum", "[2,3] [4,3]", "equation='ij,kj->ki'"},
    {0},
};
