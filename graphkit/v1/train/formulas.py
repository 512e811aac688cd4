"""Each optimizer's update, written once for dense and for sparse gradients.

A function here takes scalar tensors of the variable's dtype, builds what all variables can share, and gives a
`Formula`. `apply_dense` and `apply_sparse` turn that into the writes for one variable.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from graphkit.graph import folding, shapes
from graphkit.graph.build import raw, shape_of
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import beside
from graphkit.graph.tensor import Tensor
from graphkit.v1.state.assignments import target


class Formula(NamedTuple):
    """`step(gradient, variable, *slots)` gives what to subtract from the variable, then each new slot."""

    step: Callable[..., Sequence[Tensor]]
    replaces: bool = False  # The first result is the variable's new value instead.


def apply_dense(formula: Formula, grad: Any, var: Any, *slots: Any) -> Tensor:
    """The variable's new value, which waits for the slots' writes."""
    variable, *kept = map(target, (var, *slots))
    with variable.graph.unit("update"), beside(variable):
        change, *values = formula.step(_fitted(grad, variable.spec.shape, variable), variable, *kept)
        with variable.graph.control_dependencies(list(map(raw.Assign, kept, values))):
            return (raw.Assign if formula.replaces else raw.AssignSub)(variable, change)


def apply_sparse(formula: Formula, grad: Any, indices: Any, var: Any, *slots: Any) -> Tensor:
    """`apply_dense` for some rows alone. The gradients of a repeated row are summed first."""
    variable, *kept = map(target, (var, *slots))
    indices, shape = convert_to_tensor(indices), variable.spec.shape
    with variable.graph.unit("update"), beside(variable):
        grad, leading = raw.SumDuplicates(_fitted(grad, shape and (None, *shape[1:]), variable), indices)
        change, *values = formula.step(
            grad, *(raw.GatherV2(whole, indices, 0) for whole in (variable, *kept))
        )
        writes = [raw.ScatterUpdate(slot, indices, value) for slot, value in zip(kept, values)]
        if not formula.replaces:
            change = raw.Select(leading, change, raw.ZerosLike(change))
        with variable.graph.control_dependencies(writes):
            return (raw.ScatterUpdate if formula.replaces else raw.ScatterSub)(variable, indices, change)


def densified(grad: Any, indices: Any, var: Any) -> Tensor:
    """A sparse gradient as a dense one, for the updates that move every row."""
    variable = target(var)
    return raw.UnsortedSegmentSum(grad, indices, shape_of(variable)[0])


def _fitted(grad: Any, shape: shapes.Shape, variable: Tensor) -> Tensor:
    """The gradient, held to a shape so that a formula cannot broadcast it."""
    grad = convert_to_tensor(grad, preferred_dtype=variable.dtype)
    if not shapes.compatible(grad.spec.shape, shape):
        raise ValueError(
            f"The gradient of '{variable.op.name}' has the shape {grad.shape}, "
            f"but must have {shapes.show(shape)} (at {user_line()})"
        )
    return grad if grad.spec.shape == shape else raw.EnsureShape(grad, shape=shape)


def gradient_descent(alpha: Tensor) -> Formula:
    return Formula(lambda grad, var: [grad * alpha])


def momentum(lr: Tensor, momentum: Tensor, use_nesterov: bool = False) -> Formula:
    def step(grad: Tensor, var: Tensor, accum: Tensor) -> Sequence[Tensor]:
        accum = accum * momentum + grad
        return (grad + accum * momentum if use_nesterov else accum) * lr, accum

    return Formula(step)


def keras_momentum(lr: Tensor, momentum: Tensor, use_nesterov: bool = False) -> Formula:
    """The slot is a velocity, which already holds the learning rate."""

    def step(grad: Tensor, var: Tensor, accum: Tensor) -> Sequence[Tensor]:
        descent = grad * lr
        accum = accum * momentum - descent
        return descent - accum * momentum if use_nesterov else -accum, accum

    return Formula(step)


def adagrad(lr: Tensor, epsilon: Tensor | None = None, update_slots: bool = True) -> Formula:
    def step(grad: Tensor, var: Tensor, accum: Tensor) -> Sequence[Tensor]:
        if update_slots:
            accum += grad * grad
        root = raw.Sqrt(accum)
        return grad * lr / (root if epsilon is None else root + epsilon), accum

    return Formula(step)


def _averaging(decay: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
    """The function that moves an exponential average toward a value."""
    rest = 1 - decay
    return lambda average, value: average + (value - average) * rest


def adadelta(lr: Tensor, rho: Tensor, epsilon: Tensor) -> Formula:
    average = _averaging(rho)

    def step(grad: Tensor, var: Tensor, accum: Tensor, accum_update: Tensor) -> Sequence[Tensor]:
        accum = average(accum, grad * grad)
        update = raw.Sqrt(accum_update + epsilon) / raw.Sqrt(accum + epsilon) * grad
        return update * lr, accum, average(accum_update, update * update)

    return Formula(step)


def rms_prop(lr: Tensor, rho: Tensor, momentum: Tensor, epsilon: Tensor) -> Formula:
    """The slots are the mean square and the momentum, after the mean gradient in the centered form."""
    average = _averaging(rho)

    def step(grad: Tensor, var: Tensor, *slots: Tensor) -> Sequence[Tensor]:
        *means, square, velocity = slots
        means = [average(mean, grad) for mean in means]
        square = average(square, grad * grad)
        variance = square - means[0] * means[0] if means else square
        velocity = velocity * momentum + grad * lr / raw.Sqrt(variance + epsilon)
        return velocity, *means, square, velocity

    return Formula(step)


def adam(
    beta1_power: Tensor,
    beta2_power: Tensor,
    lr: Tensor,
    beta1: Tensor,
    beta2: Tensor,
    epsilon: Tensor,
    use_nesterov: bool = False,
) -> Formula:
    """The slots are m and v. A third, the largest v so far, makes it AMSGrad."""
    rate = lr * raw.Sqrt(1 - beta2_power) / (1 - beta1_power)
    first, second = _averaging(beta1), _averaging(beta2)

    def step(grad: Tensor, var: Tensor, m: Tensor, v: Tensor, *largest: Tensor) -> Sequence[Tensor]:
        m, v = first(m, grad), second(v, grad * grad)
        peaks = [raw.Maximum(peak, v) for peak in largest]
        direction = first(m, grad) if use_nesterov else m
        return direction * rate / (raw.Sqrt(peaks[0] if peaks else v) + epsilon), m, v, *peaks

    return Formula(step)


def ada_max(beta1_power: Tensor, lr: Tensor, beta1: Tensor, beta2: Tensor, epsilon: Tensor) -> Formula:
    rate, average = lr / (1 - beta1_power), _averaging(beta1)

    def step(grad: Tensor, var: Tensor, m: Tensor, v: Tensor) -> Sequence[Tensor]:
        m, v = average(m, grad), raw.Maximum(beta2 * v, raw.Abs(grad))
        return rate * (m / (v + epsilon)), m, v

    return Formula(step)


def _by_sign(lr: Tensor, sign_decay: Tensor, beta: Tensor, scale: Callable[[Tensor], Tensor]) -> Formula:
    """A step scaled by whether the gradient agrees in sign with its average."""
    average = _averaging(beta)

    def step(grad: Tensor, var: Tensor, m: Tensor) -> Sequence[Tensor]:
        m = average(m, grad)
        return lr * scale(sign_decay * raw.Sign(grad) * raw.Sign(m)) * grad, m

    return Formula(step)


def add_sign(lr: Tensor, alpha: Tensor, sign_decay: Tensor, beta: Tensor) -> Formula:
    return _by_sign(lr, sign_decay, beta, lambda agreement: alpha + agreement)


def power_sign(lr: Tensor, logbase: Tensor, sign_decay: Tensor, beta: Tensor) -> Formula:
    return _by_sign(lr, sign_decay, beta, lambda agreement: raw.Exp(logbase * agreement))


def _shrunk(x: Tensor, amount: Tensor) -> Tensor:
    """`x` moved toward zero, and no further."""
    return raw.Sign(x) * raw.Maximum(raw.Abs(x) - amount, 0)


def _proximal(grad: Tensor, var: Tensor, rate: Tensor, l1: Tensor, l2: Tensor) -> Tensor:
    return _shrunk(var - grad * rate, rate * l1) / (1 + rate * l2)


def proximal_gradient_descent(alpha: Tensor, l1: Tensor, l2: Tensor) -> Formula:
    return Formula(lambda grad, var: [_proximal(grad, var, alpha, l1, l2)], replaces=True)


def proximal_adagrad(lr: Tensor, l1: Tensor, l2: Tensor) -> Formula:
    def step(grad: Tensor, var: Tensor, accum: Tensor) -> Sequence[Tensor]:
        accum += grad * grad
        return _proximal(grad, var, lr / raw.Sqrt(accum), l1, l2), accum

    return Formula(step, replaces=True)


def adagrad_da(lr: Tensor, l1: Tensor, l2: Tensor, global_step: Tensor) -> Formula:
    threshold, damping = l1 * global_step, l2 * global_step * lr

    def step(grad: Tensor, var: Tensor, total: Tensor, squares: Tensor) -> Sequence[Tensor]:
        total, squares = total + grad, squares + grad * grad
        return -lr * _shrunk(total, threshold) / (damping + raw.Sqrt(squares)), total, squares

    return Formula(step, replaces=True)


def ftrl(lr: Tensor, l1: Tensor, l2: Tensor, lr_power: Tensor, l2_shrinkage: Tensor | None = None) -> Formula:
    exponent, twice_l2 = -lr_power, 2 * l2
    root = raw.Sqrt if folding.constant_value(exponent) == 0.5 else lambda x: x**exponent

    def step(grad: Tensor, var: Tensor, accum: Tensor, linear: Tensor) -> Sequence[Tensor]:
        new_accum = accum + grad * grad
        new_root = root(new_accum)
        pull = grad if l2_shrinkage is None else grad + 2 * l2_shrinkage * var
        linear += pull - (new_root - root(accum)) / lr * var
        return raw.DivNoNan(-_shrunk(linear, l1), new_root / lr + twice_l2), new_accum, linear

    return Formula(step, replaces=True)
