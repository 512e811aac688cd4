"""Products of matrices, vectors and general tensors."""

from __future__ import annotations

from graphkit.backends.onnx.builder import Builder, product
from graphkit.backends.onnx.registry import convert_all, converts, same_as
from graphkit.backends.onnx.terms import Term
from graphkit.ops.products import subscripts


def _product(g: Builder, a: Term, b: Term, *flips: bool) -> Term:
    return g.MatMul(*(g.moveaxis(x, -1, -2) if flip else x for x, flip in zip((a, b), flips)))


@converts("MatMul")
def _matrix_product(g: Builder, a: Term, b: Term, *, transpose_a: bool, transpose_b: bool) -> Term:
    return _product(g, a.shaped((None, None)), b.shaped((None, None)), transpose_a, transpose_b)


convert_all(
    {
        "BatchMatMul BatchMatMulV2": lambda g, x, y, adj_x, adj_y: _product(g, x, y, adj_x, adj_y),
        "MatrixDeterminant": same_as("Det"),
    }
)


@converts("Cross")
def _cross(g: Builder, a: Term, b: Term) -> Term:
    turned = lambda x: g.Gather(x, [1, 2, 0], axis=-1)
    return turned(a * turned(b) - turned(a) * b)


def _reduced(g: Builder, x: Term, letters: str, kept: str) -> tuple[Term, str]:
    """Summed over the letters that are not kept."""
    summed = [axis for axis, letter in enumerate(letters) if letter not in kept]
    return g.reduce("Sum", x, *summed) if summed else x, "".join(
        letter for letter in letters if letter in kept
    )


def _as_matrices(g: Builder, x: Term, letters: str, batch: str, rows: str, columns: str) -> Term:
    size = dict(zip(letters, g.sizes(x)))
    x = g.Transpose(x, perm=[*map(letters.index, batch + rows + columns)])
    sizes = [
        *(size[letter] for letter in batch),
        *(product(size[n] for n in side) for side in (rows, columns)),
    ]
    return x if len(rows) == len(columns) == 1 else g.reshape(x, sizes)


@converts("Einsum")
def _einsum(g: Builder, *inputs: Term, equation: str) -> Term:
    """As products of matrices, since ONNX Runtime's Einsum crashes on an empty batch."""
    (left, *others), result = subscripts(equation, [x.rank for x in inputs])
    x, left = _reduced(g, inputs[0], left, "".join([*others, result]))
    for i, (y, right) in enumerate(zip(inputs[1:], others), 1):
        later = "".join([*others[i:], result])
        y, right = _reduced(g, y, right, left + later)
        batch, inner = (
            "".join(n for n in left if n in right and (n in later) == kept) for kept in (True, False)
        )
        rows, columns = ("".join(n for n in own if n not in batch + inner) for own in (left, right))
        size = dict(zip(left + right, g.sizes(x) + g.sizes(y)))
        x = g.MatMul(
            _as_matrices(g, x, left, batch, rows, inner), _as_matrices(g, y, right, batch, inner, columns)
        )
        x, left = g.reshape(x, [*g.sizes(x)[:-2], *(size[n] for n in rows + columns)]), batch + rows + columns
    return g.Transpose(x, perm=[*map(left.index, result)])
