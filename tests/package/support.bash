# What the packaging tests share: a scratch folder outside the checkout, and a model that needs OpenBLAS.
set -euo pipefail

checkout=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
set -E
trap 'echo "stopped at line $LINENO of $0" >&2' ERR
source "$checkout/tests/cli/support.bash"

# factorizes: $program differentiates a determinant, for which it has to open OpenBLAS.
factorizes() {
    unary MatrixDeterminant
    gives 'x:[[4,0],[0,2]]' grad - --wrt x --feed 'x=[[2,0],[0,4]]' <MatrixDeterminant
}
