import numpy as np
import pytest
from harness import (
    check,
    check_files,
    convert,
    dynamic,
    model_of,
    random_array,
    refusal,
    run_reference,
)
from onnx import helper, numpy_helper

FEATURES = 5
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]


def ml_model(cases, inputs, opset=3, constants=None):
    """Each case is an op, the names of its inputs, and its attributes."""
    nodes = []
    for index, (op, operands, attributes) in enumerate(cases):
        outputs = [f"{op}{index}.{i}" for i in range(2 if op.endswith("Classifier") else 1)]
        nodes.append(helper.make_node(op, operands, outputs, domain="ai.onnx.ml", **attributes))
    fed = {name: dynamic(x, "n", *x.shape[1:]) for name, x in inputs.items()}
    model = model_of(nodes, fed, [name for node in nodes for name in node.output], constants)
    next(entry for entry in model.opset_import if entry.domain == "ai.onnx.ml").version = opset
    return model


def check_cases(cases, inputs, opset=3, constants=None):
    first = {name: x[:1] for name, x in inputs.items()}
    return check(ml_model(cases, inputs, opset, constants), inputs, first)


def reals(rng, count):
    return rng.standard_normal(count).tolist()


def halves(rng, shape):
    """Values on a coarse grid, so that features often equal thresholds."""
    return (rng.integers(-4, 5, shape) / 2).astype(np.float32)


def test_preprocessing(rng):
    x, gaps = halves(rng, (8, FEATURES)), halves(rng, (8, FEATURES))
    x[1], gaps[gaps == 1] = 0, np.nan
    inputs = {"x": x, "gaps": gaps, "ids": rng.integers(-2, 5, (8, 2))}
    tensors = {
        "keys_tensor": numpy_helper.from_array(np.array([4, 0])),
        "values_tensor": numpy_helper.from_array(np.array([0.5, 2], np.float32)),
        "default_tensor": numpy_helper.from_array(np.array([7], np.float32)),
    }
    cases = [
        ("Scaler", ["x"], {"offset": reals(rng, FEATURES), "scale": reals(rng, FEATURES)}),
        ("Scaler", ["ids"], {"offset": [1.0], "scale": [0.5]}),
        *[("Normalizer", ["x"], {"norm": norm}) for norm in ("MAX", "L1", "L2")],
        ("Binarizer", ["x"], {"threshold": 0.5}),
        (
            "Imputer",
            ["gaps"],
            {"imputed_value_floats": reals(rng, 5), "replaced_value_float": np.nan},
        ),
        ("Imputer", ["x"], {"imputed_value_floats": [9.0], "replaced_value_float": 0.5}),
        ("Imputer", ["ids"], {"imputed_value_int64s": [7, 8], "replaced_value_int64": 2}),
        ("ArrayFeatureExtractor", ["x", "picks"], {}),
        ("ArrayFeatureExtractor", ["table", "rows"], {}),
        ("FeatureVectorizer", ["x", "x"], {"inputdimensions": [3, 7]}),
        ("OneHotEncoder", ["ids"], {"cats_int64s": [3, -1, 0]}),
        ("OneHotEncoder", ["x"], {"cats_int64s": [1, 0]}),
        ("LabelEncoder", ["ids"], {"keys_int64s": [3, -2], "values_int64s": [8, 9]}),
        ("LabelEncoder", ["gaps"], {"keys_floats": [np.nan, 0.5], "values_int64s": [5, 6]}),
        ("LabelEncoder", ["ids"], tensors),
    ]
    constants = {"picks": np.array([4, 0, 4]), "table": np.arange(10, 15)}
    check_cases(cases, {**inputs, "rows": rng.integers(0, 5, (8, 1))}, 4, constants)


def test_linear_models(rng):
    def classifier(scores, labels, transform):
        attributes = {
            "coefficients": reals(rng, scores * FEATURES),
            "intercepts": reals(rng, scores),
        }
        attributes.update(classlabels_ints=labels, post_transform=transform)
        return "LinearClassifier", ["x"], attributes

    regressor = {
        "coefficients": reals(rng, 2 * FEATURES),
        "intercepts": reals(rng, 2),
        "targets": 2,
    }
    cases = [
        *[classifier(3, [5, 2, 9], t) for t in ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO")],
        classifier(1, [4, 7], "NONE"),
        ("LinearRegressor", ["x"], regressor),
        ("LinearRegressor", ["x"], {"coefficients": reals(rng, FEATURES)}),
    ]
    check_cases(cases, {"x": random_array(rng, (9, FEATURES))})


@pytest.mark.parametrize("classes", [2, 4])
def test_support_vector_machines(rng, classes):
    counts = rng.integers(1, 5, classes).tolist()
    total, pairs = sum(counts), classes * (classes - 1) // 2
    vectors = random_array(rng, (total, FEATURES))
    x = np.concatenate([random_array(rng, (9, FEATURES)), vectors + np.float32(0.01)])
    cases = []
    for kernel, gamma in [
        ("LINEAR", 0),
        ("POLY", 0.3),
        ("SIGMOID", 0.3),
        ("RBF", 0.3),
        ("RBF", 900),
    ]:
        common = {"kernel_type": kernel, "kernel_params": [float(gamma), 0.5, 3.0]}
        common["support_vectors"] = vectors.ravel().tolist()
        regressor = dict(common, n_supports=total, coefficients=reals(rng, total), rho=[0.1])
        classifier = dict(common, vectors_per_class=counts, rho=reals(rng, pairs))
        classifier["coefficients"] = reals(rng, total * (classes - 1))
        classifier["classlabels_ints"] = rng.permutation(9)[:classes].tolist()
        if gamma == 0.3:
            classifier.update(prob_a=reals(rng, pairs), prob_b=reals(rng, pairs))
        cases.append(("SVMRegressor", ["x"], dict(regressor, one_class=int(kernel == "POLY"))))
        cases.append(("SVMClassifier", ["x"], classifier))
    check_cases(cases, {"x": x})


def older_trees(rng, role, targets, trees=4, depth=4, modes=MODES, weights=None, chain=False):
    """Random trees in the attributes of TreeEnsembleClassifier and TreeEnsembleRegressor."""
    nodes, votes = [], []

    def grow(tree, first, levels):
        node = {"treeids": tree, "nodeids": len(nodes) - first, "modes": "LEAF", "values": 0.0}
        node.update(featureids=0, truenodeids=0, falsenodeids=0, missing_value_tracks_true=0)
        nodes.append(node)
        if levels == 0 or (not chain and rng.random() < 0.1):
            for target in targets:
                weight = (weights or rng.standard_normal)()
                votes.append(
                    {"treeids": tree, "nodeids": node["nodeids"], "ids": target, "weights": weight}
                )
            return node["nodeids"]
        node.update(modes=str(rng.choice(modes)), featureids=int(rng.integers(FEATURES)))
        node["values"] = -levels / 30 if chain else float(halves(rng, ()))
        node["missing_value_tracks_true"] = int(rng.integers(min(len(modes), 2)))
        node["truenodeids"] = grow(tree, first, 0 if chain else levels - 1)
        node["falsenodeids"] = grow(tree, first, levels - 1)
        return node["nodeids"]

    for tree in range(trees):
        grow(tree, len(nodes), depth)
    columns = {f"nodes_{key}": [node[key] for node in nodes] for key in nodes[0]}
    return columns | {f"{role}_{key}": [vote[key] for vote in votes] for key in votes[0]}


def samples_with_gaps(rng):
    x = halves(rng, (40, FEATURES))
    x[rng.random(x.shape) < 0.1] = np.nan
    return {"x": x}


def test_tree_regressors(rng):
    def regressor(targets, count, aggregate, transform="NONE", **shape):
        attributes = older_trees(rng, "target", targets, **shape)
        attributes.update(n_targets=count, aggregate_function=aggregate, post_transform=transform)
        if transform == "NONE" and len(targets) == count:
            attributes["base_values"] = reals(rng, count)
        return "TreeEnsembleRegressor", ["x"], attributes

    cases = [
        *[regressor([0, 2], 3, aggregate) for aggregate in ("SUM", "AVERAGE", "MIN", "MAX")],
        regressor([0], 1, "AVERAGE", "PROBIT", weights=lambda: rng.uniform(0.6, 1)),
        regressor([0], 1, "SUM", depth=0),
        regressor([0], 1, "SUM", depth=70, modes=MODES[:1], chain=True),
    ]
    check_cases(cases, samples_with_gaps(rng))


def test_tree_classifiers(rng):
    def classifier(targets, labels, weights=None, **attributes):
        attributes.update(older_trees(rng, "class", targets, weights=weights))
        return "TreeEnsembleClassifier", ["x"], dict(attributes, classlabels_int64s=labels)

    def share():
        return rng.uniform(0, 0.25)

    cases = [
        classifier([0, 1, 2], [7, 3, 5]),
        classifier([0, 1, 2], [7, 3, 5], post_transform="SOFTMAX", base_values=reals(rng, 3)),
        classifier([0], [4, 6], share),
        classifier([0], [4, 6]),
        classifier([0], [4, 6], post_transform="LOGISTIC", base_values=[0.3]),
    ]
    check_cases(cases, samples_with_gaps(rng))
    # Here onnxruntime's labels contradict its own probabilities.
    rising = classifier([0], [4, 6], share, post_transform="LOGISTIC", base_values=[-0.5])
    samples = {"x": halves(rng, (20, FEATURES))}
    check(ml_model([rising], samples), samples, evaluator=True)


def test_a_forest_takes_operators_by_its_depth_and_bytes_by_its_nodes(rng):
    trees = older_trees(rng, "target", [0], trees=100, depth=8, modes=MODES[:1])
    cases = [("TreeEnsembleRegressor", ["x"], dict(trees, n_targets=1))]
    for conversion in check_cases(cases, samples_with_gaps(rng)).values():
        assert sum(conversion.ops.values()) < 12 * 8
        assert conversion.report["bytes"] < 22 * len(trees["nodes_modes"])


def test_tree_ensemble(rng, tmp_path):
    def ensemble(aggregate, transform):
        """Three full trees of seven branches; the children of branch i are 2i + 1 and 2i + 2."""
        modes = rng.permutation(np.arange(21, dtype=np.uint8) % 7)
        sets = [np.append(np.unique(rng.integers(-2, 3, 4)), np.nan) for mode in modes if mode == 6]
        tensors = {"nodes_modes": modes, "nodes_splits": halves(rng, 21)}
        tensors.update(leaf_weights=random_array(rng, 24))
        tensors.update(membership_values=np.concatenate(sets).astype(np.float32))
        attributes = {name: numpy_helper.from_array(value) for name, value in tensors.items()}
        for side, step in [("true", 1), ("false", 2)]:
            children = [(tree, 2 * i + step) for tree in range(3) for i in range(7)]
            attributes[f"nodes_{side}leafs"] = [int(child >= 7) for _, child in children]
            attributes[f"nodes_{side}nodeids"] = [
                8 * tree + child - 7 if child >= 7 else 7 * tree + child for tree, child in children
            ]
        attributes.update(tree_roots=[0, 7, 14], n_targets=2, post_transform=transform)
        attributes["nodes_featureids"] = rng.integers(FEATURES, size=21).tolist()
        attributes["nodes_missing_value_tracks_true"] = rng.integers(2, size=21).tolist()
        attributes["leaf_targetids"] = rng.integers(2, size=24).tolist()
        return "TreeEnsemble", ["x"], dict(attributes, aggregate_function=aggregate)

    # onnxruntime looks a fraction up in a set as an integer.
    samples = {"x": samples_with_gaps(rng)["x"].round()}
    check_cases([ensemble(n, 3 if n == 1 else 0) for n in range(4)], samples, 5)

    # onnxruntime confuses these two numbers, so the formulas are the reference.
    raw = ensemble(1, 0)
    [[scores]] = run_reference(ml_model([raw], samples, 5), [samples])
    cases = [(*raw[:2], dict(raw[2], post_transform=number)) for number in (1, 2)]
    softmax = np.exp(scores) / np.exp(scores).sum(1, keepdims=True)
    conversion = convert(ml_model(cases, samples, 5), tmp_path)
    check_files(conversion, [samples], [[softmax, 1 / (1 + np.exp(-scores))]])


def test_a_tree_with_a_cycle_is_invalid(rng):
    trees = older_trees(rng, "target", [0], trees=1, depth=3, chain=True)
    trees["nodes_falsenodeids"][2] = 0
    cases = [("TreeEnsembleRegressor", ["x"], dict(trees, n_targets=1))]
    assert "cycle" in refusal(ml_model(cases, samples_with_gaps(rng)), exit_code=2).stderr


def test_a_classifier_of_strings_converts_without_its_labels(rng, tmp_path):
    named = {
        "coefficients": reals(rng, 2 * FEATURES),
        "intercepts": reals(rng, 2),
        "classlabels_strings": ["cat", "dog"],
    }
    feed = {"x": halves(rng, (3, FEATURES))}
    model = ml_model([("LinearClassifier", ["x"], named)], feed)
    [blocker] = refusal(model).report["blockers"]
    assert "integer labels" in blocker["message"]
    [[_, scores]] = run_reference(model, [feed])
    check_files(convert(model, tmp_path, flags=blocker["flags"]), [feed], [[scores]])
