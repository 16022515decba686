import numpy as np
import pytest
from harness import check, dynamic, random_array, single_op, text_model

REDUCTIONS = ["none", "add", "mul", "min", "max"]


def symbolic(example, *names):
    """The operand with its leading dims named."""
    return dynamic(example, *names, *example.shape[len(names) :])


def small(rng, shape, dtype):
    return rng.integers(-2, 4, shape).astype(dtype)


@pytest.mark.parametrize("form", ["constant", "static", "dynamic"])
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_scatter_nd(rng, reduction, form):
    dtype = rng.choice([np.float32, np.int32, np.int64])
    shape = rng.integers(2, 5, rng.integers(1, 4))
    depth = rng.integers(1, len(shape) + 1)

    def operands(rows, count):
        sizes = np.array([rows, *shape[1:]])
        indices = rng.integers(-sizes[:depth], sizes[:depth], (count, 2, depth))
        return small(rng, sizes, dtype), indices, small(rng, (count, 2, *sizes[depth:]), dtype)

    x, indices, updates = operands(shape[0], 5)
    if form == "dynamic":
        given = symbolic(x, "n"), symbolic(indices, "m"), symbolic(updates, "m")
    else:
        given = dynamic(x), indices if form == "constant" else dynamic(indices), dynamic(updates)
    model, feed = single_op("ScatterND", *given, reduction=reduction)
    other = dict(zip(feed, operands(7, 1), strict=True)) if form == "dynamic" else feed
    # The evaluator's min and max fail on tuples that pick whole slices.
    check(model, feed, other, feed, evaluator=reduction not in ("min", "max"))


@pytest.mark.parametrize("form", ["constant", "few", "many", "dynamic"])
@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_scatter_elements(rng, reduction, form):
    dtype = rng.choice([np.float32, np.int32])
    x = small(rng, rng.integers(2, 5, rng.integers(1, 4)), dtype)
    axis = int(rng.integers(-x.ndim, x.ndim))
    shape = np.array(x.shape) - (form != "few") * rng.integers(2, size=x.ndim)
    shape[axis] = 3 if form == "few" else 11
    indices = rng.integers(-x.shape[axis], x.shape[axis], shape)
    updates = small(rng, shape, dtype)
    if form == "dynamic":
        given = symbolic(x, "n"), symbolic(indices, "m"), symbolic(updates, "m")
    else:
        given = dynamic(x), indices if form == "constant" else dynamic(indices), dynamic(updates)
    check(*single_op("ScatterElements", *given, axis=axis, reduction=reduction))


def test_scatter_of_opset_9(rng):
    x, updates = random_array(rng, (3, 4), bool), random_array(rng, (2, 2), bool)
    indices = np.array([[3, 0], [1, 2]], np.int32)
    check(*single_op("Scatter", *map(dynamic, (x, indices, updates)), axis=1, opset=9))


@pytest.mark.parametrize("reduction", ["none", "add"])
def test_assignment_under_a_mask_that_may_be_empty(rng, reduction):
    model = text_model(f"""
        assign (float[2, n] x) => (float[2, n] y) <float one = {{1}}> {{
            large = Greater(x, one)
            found = NonZero(large)
            places = Transpose(found)
            picked = GatherND(x, places)
            less = Sub(picked, one)
            y = ScatterND<reduction = "{reduction}">(x, places, less)
        }}""")
    x = random_array(rng, (2, 20))
    check(model, {"x": x * 0}, {"x": x * 3}, {"x": x[:, :5] * 0}, {"x": x[:, :9] * 3})


# How an exporter spells the columns of `x[:, columns] = update`, and whether they need a search.
COLUMNS = {
    "first": ("columns = Identity(axis0)", False),
    "last": ("columns = Neg(axis1)", False),
    "tail": ("columns = Slice(all, axis1, far)", False),
    "from_two": ("columns = Range(two, width, one)", False),
    "across_zero": ("low = Neg(one) columns = Range(low, one, one)", True),
    "every_other": ("columns = Range(zero, width, two)", True),
}


@pytest.mark.parametrize("element", ["float", "int32"])
@pytest.mark.parametrize("name", COLUMNS)
def test_assignment_to_a_slice(rng, name, element):
    nodes, searches = COLUMNS[name]
    model = text_model(f"""
        assign ({element}[n, m, 2] x) => (y)
        <int64 zero = {{0}}, int64 one = {{1}}, int64 two = {{2}}, int64[1] far = {{1000}},
         int64[1] axis0 = {{0}}, int64[1] axis1 = {{1}}, int64[1] axis2 = {{2}}> {{
            shape = Shape(x) height = Gather(shape, zero) width = Gather(shape, one)
            rows = Range(zero, height, one) all = Range(zero, width, one)
            {nodes}
            picked = Gather<axis = 1>(x, columns) update = Add(picked, picked)
            grid = Shape<end = 2>(update)
            upright = Unsqueeze(rows, axis1) i = Expand(upright, grid) j = Expand(columns, grid)
            a = Unsqueeze(i, axis2) b = Unsqueeze(j, axis2) places = Concat<axis = -1>(a, b)
            y = ScatterND(x, places, update)
        }}""")
    dtype = np.float32 if element == "float" else np.int32
    feeds = [{"x": random_array(rng, (*size, 2), dtype)} for size in [(3, 5), (1, 2), (4, 8)]]
    for conversion in check(model, *feeds).values():
        assert searches or "WHILE" not in conversion.ops


@pytest.mark.parametrize("seed", range(4))
def test_tensor_scatter(rng, seed):
    axis = [-2, 1, 3, 2][seed]
    cache = random_array(rng, (2, 5, 5, 5))
    update = random_array(rng, cache.shape).take(range(3), axis)
    declared = [size if size != 3 else "n" for size in update.shape]
    mode = ["linear", "circular"][seed % 2]
    starts = dynamic(rng.integers(9 if seed % 2 else 3, size=2)) if seed else None
    given = dynamic(cache), dynamic(update, *declared), starts
    model, feed = single_op("TensorScatter", *given, axis=axis, mode=mode, opset=24)
    check(model, feed, {**feed, "x1": update.take([0], axis)})


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_max_unpool(rng, rank):
    x = random_array(rng, (2, 2, *rng.integers(2, 4, rank)))
    kernel, strides = rng.integers(2, 4, (2, rank))
    pads = rng.integers(2, size=2 * rank) * np.repeat([1, 0], rank)
    size = 4 * np.prod((np.array(x.shape[2:]) - 1) * strides + kernel - pads[:rank])
    indices = rng.permutation(size)[: x.size].reshape(x.shape)
    given = symbolic(x, "n"), symbolic(indices, "n")
    check(*single_op("MaxUnpool", *given, kernel_shape=kernel, strides=strides, pads=pads))


@pytest.mark.parametrize("dims", [(1, 2, 5, 7), ("n", 2, "h", "w")])
def test_max_unpool_counts_in_the_output_shape(rng, dims):
    model = text_model(f"""g(float[{", ".join(map(str, dims))}] x) => (y) {{
        pooled, indices = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)
        shape = Shape(x)
        y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(pooled, indices, shape) }}""")
    check(model, {"x": random_array(rng, (1, 2, 5, 7))})
