/* Recurrent cells, and losses over sequences. */
#include "tests/support/op_case.h"

#define LSTM_INPUTS "[2,3] [2,3] [7,12] [3] [3] [3] [12]"
#define THRICE(input) input " " input " " input
#define LABELS "int64=[[0,0],[0,1],[0,2],[1,0],[1,1]] int32=[1,1,2,2,1]"
#define GRU_INPUTS "[2,4] [2,3] [7,6] [7,3] [6] [3]"

const OpCase sequence_cases[] = {
    {"LSTMBlockCell", "[2,4] " LSTM_INPUTS, "use_peephole=true cell_clip=0.5"},
    {"LSTMBlockCell", "[2,4] " LSTM_INPUTS},
    {"LSTMBlockCellGrad", "[2,4] " LSTM_INPUTS " " THRICE("[2,3] [2,3]") " [2,3] [2,3]", "use_peephole=true"},
    {"BlockLSTM", "int64=2 [3,2,4] " LSTM_INPUTS, "use_peephole=true"},
    {"BlockLSTM", "int64=0 [3,2,4] " LSTM_INPUTS},
    {"BlockLSTMV2", "int64[]:2..2 [3,2,4] " LSTM_INPUTS, .flags = NEEDS_SIZES},
    {"BlockLSTMGrad", "int64=2 [3,2,4] " LSTM_INPUTS " " THRICE(THRICE("[3,2,3]")), "use_peephole=true"},
    {"BlockLSTMGradV2", "int64[]:1..1 [2,2,4] " LSTM_INPUTS " " THRICE(THRICE("[2,2,3]")), "use_peephole=false",
     NEEDS_SIZES},
    {"GRUBlockCell", GRU_INPUTS},
    {"GRUBlockCellGrad", GRU_INPUTS " [2,3] " THRICE("[2,3]")},

    {"CTCLoss", "[5,2,4] " LABELS " int32=[5,3]"},
    {"CTCLoss", "[5,2,4] " LABELS " int32=[4,1]", "ctc_merge_repeated=false ignore_longer_outputs_than_inputs=true"},
    {"CTCLossV2", "[5,2,4] " LABELS " int32[2]:3..5", "preprocess_collapse_repeated=true", NEEDS_SIZES},
    {"IsotonicRegression", "[2,3,7]", "output_dtype=float64"},
    {0},
};
