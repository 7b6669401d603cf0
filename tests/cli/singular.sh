# Derivatives at singular points, through the command. tests/singular has the kinds of point.

# near JSON ARGUMENTS...: the result is that JSON, to 1e-7.
function near {
    echo "$1" >expected.json
    succeeds "${@:2}" -o got.json
    succeeds diff got.json expected.json --rtol 1e-7 --atol 1e-7
}

# sin(x) / x, which is 1 - x²/6 + x⁴/120 near 0.
function sinc {
    { any_input x; node sine Sin x; node y RealDiv 'sine x'; } >sinc
}

# The sum of one eigenvector's fourth powers has no derivative at a tie.
function eigenvectors {
    { input x 2 2; node eigh SelfAdjointEigV2 x; node squares Square eigh:1; node y Square squares; } >eigenvectors
}

every_kind_of_derivative_is_true_at_a_removable_singularity() {
    sinc
    near '{"x": [0, 0]}' grad sinc --feed '[0,0]'
    near '{"x": -0.33333333333}' grad sinc --feed 0 --order 2
    near '{"x": [-1, 2]}' grad sinc --feed '[0,0]' --hvp '[3,-6]'
    near '{"x": [[-0.33333333333, 0], [0, -0.33333333333]]}' grad sinc --feed '[0,0]' --hessian
    { any_input x; node root Sqrt x; node sine Sin root; node y Mul 'root sine'; } >rooted
    near '{"x": [[1, 0], [0, 0.6908866453]]}' grad rooted --feed '[0,1]' --jacobian
    near '{"y": [2, 0.6908866453]}' grad rooted --feed '[0,1]' --jvp '[2,1]'
}

rows_are_each_their_own_point() {
    sinc
    echo '[1, 0, 2, 0]' >rows.json
    near '{"x": [-0.2391336269, -0.3333333333, -0.0192509384, -0.3333333333]}' grad sinc --each x=rows.json --order 2
}

a_singular_point_in_a_loop_is_noticed() {
    { input x; counted_loop 3 x again; node logarithm Log now:1; node again Exp logarithm; } >loop
    near '{"x": 1}' grad loop --of out --feed 0
}

a_limit_gives_the_same_bits_every_time() {
    sinc
    succeeds grad sinc --feed '[0,1,0]' --order 2 -o first.npy
    succeeds grad sinc --feed '[0,1,0]' --order 2 -o second.npy --repeat 3
    cmp first.npy second.npy
}

a_tie_without_a_derivative_is_refused_by_name() {
    eigenvectors
    refuses "'eigh' (SelfAdjointEigV2)" grad eigenvectors --of y --feed '[[1,0],[0,1]]'
    succeeds grad eigenvectors --of y --feed '[[1,0],[0,2]]'
    [[ ! -s err ]] || complain "$(<err)"
}

# At short steps 1 + x * x rounds back to the tie, where the rule gives zeros.
a_tie_that_rounding_restores_gives_no_limit() {
    {
        input x 2 2; input eye 2 2; input weights 2 2
        node flipped MatMul 'x x' "attr { key: 'transpose_b' value { b: true } }"; node matrix AddV2 'flipped eye'
        node eigh SelfAdjointEigV2 matrix; constant two 2; node squares Pow 'eigh:1 two'; node y Mul 'squares weights'
    } >vectors
    refuses "'eigh' (SelfAdjointEigV2)" grad vectors --of y --wrt x \
        --feed 'x=[[0,0],[0,0]],eye=[[1,0],[0,1]],weights=[[1,0],[2,0]]'
}

an_emitted_graph_has_the_idioms() {
    { any_input x; node softmax Softmax x; node y Log softmax; } >logarithm
    succeeds grad logarithm -o backward.pb
    gives 'gradients/x:[1,-1]' run backward.pb --of gradients/x --feed 'x=[0,2000]'
    { any_input x; node root Sqrt x; node y Square root; } >square
    succeeds grad square -o backward.pb
    gives 'gradients/x:1' run backward.pb --of gradients/x --feed x=0
}

an_idiom_stops_at_a_source_and_at_a_held_tensor() {
    { any_input x; node root Sqrt x; node y Square root; } >square
    gives 'x:1,root:6' grad square --wrt x,root --feed x=9
    gives 'x:0' grad square --wrt x --stop-gradients root --unconnected zero --feed x=9
}

ieee_shows_the_nan_of_a_removable_singularity() {
    sinc
    gives x:nan grad sinc --feed 0 --ieee
}

distances_from_a_gram_matrix_mask_their_diagonal() {
    {
        input x 2 1
        node squares Square x
        node gram MatMul 'x x' "attr { key: 'transpose_b' value { b: true } }"
        node half Sub 'squares gram'
        node ones OnesLike x
        node across MatMul 'ones squares' "attr { key: 'transpose_b' value { b: true } }"
        node other Sub 'across gram'
        node sum AddV2 'half other'
        constant zero 0
        node clamped Maximum 'sum zero'
        node y Sqrt clamped
    } >model
    gives 'x:[[-2],[2]]' grad model --feed '[[1],[3]]'
}

an_emitted_square_of_a_scaled_magnitude_has_its_curvature() {
    { any_input x; node first Abs x; node second Abs x; constant three 3; node scaled Mul 'three second'; node y Mul 'first scaled'; } >model
    succeeds grad model --order 2 -o backward.pb
    gives 'gradients/x:6' run backward.pb --of gradients/x --feed x=0
}
