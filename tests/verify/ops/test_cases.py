"""The host's side: references, tolerances and the parts that name them."""

import itertools

import numpy
import pytest

from envgen.data.frameworks import frameworks
from envgen.probes.tolerance import compare
from envgen.profile.keys import Check
from envgen.profile.load import load_profile
from envgen.verify.ops import Random, reference, training, trials
from envgen.verify.ops.digits import synthetic


@pytest.mark.parametrize("name", frameworks())
def test_each_part_has_every_op_and_can_be_made_to_need_a_device(name):
    plain, marked = (load_profile(f"parts/{name}-checks", overrides={"checks_need": need}) for need in ("", "npu"))
    # A part's checks are in the hash of every image that extends it, so it cannot gain an op that came later.
    ops = [op for op in frameworks()[name].ops if (name, op) != ("jax", "conv2d")]
    assert [(check.op, check.needs) for check in plain.checks] == [(op, None) for op in ops]
    assert {check.needs for check in marked.checks} == {"npu"}


def test_inputs_are_the_same_every_time():
    first, second = (trials(Check(op="conv2d", framework="torch"))[0].cases[0] for _ in range(2))
    assert first.inputs[0].tobytes() == second.inputs[0].tobytes()


def test_the_reference_convolution_is_its_definition():
    images, filters = Random(0).uniform(size=(2, 3, 6, 7)), Random(1).uniform(size=(4, 3, 3, 2))
    padded, result = numpy.pad(images, [(0, 0), (0, 0), (1, 1), (1, 1)]), reference.conv2d(images, filters, 2, 1)
    assert result.shape == (2, 4, 3, 4)
    for n, o, y, x in itertools.product(*map(range, result.shape)):
        assert result[n, o, y, x] == pytest.approx(
            (padded[n, :, 2 * y : 2 * y + 3, 2 * x : 2 * x + 2] * filters[o]).sum()
        )


def test_the_reference_training_descends_the_true_gradient():
    random = Random(0)
    (digits,) = synthetic(random, 5)
    before = [random.normal(scale=0.1, size=shape) for shape in ((784, 6), (6, 10), (6,), (10,))]
    after = [values.copy() for values in before]
    training._train(after, digits, 5, 1)
    for number, values in enumerate(before):
        direction = random.normal(size=values.shape)
        moved = ([*before[:number], values + step * direction, *before[number + 1 :]] for step in (1e-7, -1e-7))
        up, down = (
            5 * reference.cross_entropy(training._forward(one, digits.images)[-1], digits.labels) for one in moved
        )
        taken = ((values - after[number]) * direction).sum() / training.RATE
        assert taken == pytest.approx((up - down) / 2e-7, rel=1e-4)


@pytest.mark.parametrize("op", ["logreg", "mlp"])
def test_the_synthetic_digits_can_be_learnt(op):
    loss, accuracy = (case.expected[0] for case in trials(Check(op=op, framework="tvm"))[0].cases)
    assert loss[-1] < 0.85 * loss[0]
    assert accuracy.item() > 0.9


def test_matmul_limits_allow_a_devices_rounding_but_not_a_lost_term():
    half, single = trials(Check(op="matmul", framework="torch"))
    for case in [*half.cases, *single.cases]:
        (a, b), (expected,) = case.inputs, case.expected
        one_by_one = sum(numpy.outer(a[:, k], b[k]) for k in range(len(b)))  # accumulated in the type itself
        through_half = reference.matmul(a.astype("float16"), b.astype("float16")).astype("float16").astype(a.dtype)
        short = reference.matmul(a[:, 1:], b[1:]).astype(a.dtype)
        assert compare(one_by_one, expected, case.rtol)[0] is None
        assert compare(through_half, expected, case.device_rtol["npu"])[0] is None
        assert compare(short, expected, case.device_rtol["npu"])[0]
        assert bool(compare(through_half, expected, case.rtol)[0]) == (a.dtype == "float32")
