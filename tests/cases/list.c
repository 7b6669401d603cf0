/* TensorLists. */
#include "tests/support/op_case.h"

#define REALS_INSIDE "element_dtype=real"

const OpCase list_cases[] = {
    {"EmptyTensorList", "int32=[2] int32=-1", REALS_INSIDE},
    {"TensorListReserve", "int32=[2,3] int32=4", REALS_INSIDE},
    {"TensorListLength", "list[4,3]"},
    {"TensorListGetItem", "list[4,3] int32[]:0..3 int32=-1", REALS_INSIDE},
    {"TensorListSetItem", "list[4,3] int32[]:0..3 [3]"},
    {"TensorListSetItem", "list[4,3] int32=6 [3]", "resize_if_index_out_of_bounds=true"},
    {"TensorListPushBack", "list[4,3] [3]"},
    {"TensorListPopBack", "list[4,3] int32=-1", REALS_INSIDE},
    {"TensorListResize", "list[4,3] int32=2"},
    {"TensorListResize", "list[4,3] int32=7"},
    {"TensorListFromTensor", "[4,3,2] int64=[-1,2]"},
    {"TensorListFromTensor", "[0,3] int32=-1"},
    {"TensorListStack", "list[4] int32=-1", REALS_INSIDE},
    {"TensorListGather", "list[4,3] int32=[3,0,3] int32=-1", REALS_INSIDE},
    {"TensorListScatterIntoExistingList", "list[4,3] [3,3] int32=[5,0,2]"},
    {"TensorListScatter", "[3,2] int32=[2,0,1] int32=-1"},
    {"TensorListScatterV2", "[2,3] int32=[2,0] int32=[3] int32=4"},
    {"TensorListConcatV2", "list[4,3,2] int32=-1 int64=[]", REALS_INSIDE},
    {"TensorListConcat", "list[4,3,2]", REALS_INSIDE},
    {"TensorListSplit", "[6,2] int32=-1 int64=[3,3]"},
    {"_ListZeros", "list[4,3]"},
    {"_ListSum", "list[4,3] list[4,3]"},
    {0},
};
