"""What ONNX files hold beside plain nodes: subgraphs, sequences, functions and external data."""

import numpy as np
import oarlock
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper, parser
from tiny_models import make_model

X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2


def parse(text, opset=19):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    return parser.parse_model(header + text)


def session(model, **options):
    return oarlock.InferenceSession(model.SerializeToString(), threads=1, **options)


def assert_like_onnxruntime(model, *feeds):
    oracle = onnxruntime.InferenceSession(model.SerializeToString())
    for ours in (session(model), session(model, optimize=False)):
        for feed in feeds:
            arrays = {name: np.asarray(value) for name, value in feed.items()}
            for actual, wanted in zip(
                ours.run(None, arrays), oracle.run(None, arrays), strict=True
            ):
                np.testing.assert_allclose(actual, wanted, rtol=1e-5, strict=True)


def test_branches_read_outer_values_and_may_differ_in_shape():
    model = parse("""g (bool c, bool d, float[2,3] x) => (y) <float[3] w = {1, 2, 3}> {
      r = Relu(x)
      z = If(c) <
        then_branch = a () => (p) {
          p = If(d) <then_branch = b () => (q) { q = Mul(r, w) },
                     else_branch = e () => (s) { s = Transpose(x) }>
        },
        else_branch = f () => (t) { t = Identity(w) }>
      y = Neg(z)
    }""")
    flags = [(True, True), (False, True), (True, False), (True, True)]
    assert_like_onnxruntime(model, *({"c": c, "d": d, "x": X} for c, d in flags))


def test_a_wrong_declared_output_shape_changes_nothing():
    model = parse("""g (float[2,3] x) => (float[7] r, int64[5] s, float[1] n) {
      r = Relu(x)
      s = Shape(r)
      n = Neg(r)
    }""")
    r, s, n = session(model).run(None, {"x": X})
    assert s.tolist() == [2, 3]
    np.testing.assert_array_equal(r, X.clip(0))
    np.testing.assert_array_equal(n, -X.clip(0))


@pytest.mark.parametrize("counter", ["int64", "int64[1]"])
@pytest.mark.parametrize("flag", ["bool", "bool[1]"])
@pytest.mark.parametrize("condition", ['""', "yes"])
def test_a_loop_breaks_and_counts_in_the_shapes_that_its_body_declares(counter, flag, condition):
    model = parse(f"""g (int64 n) => (turns, flags) <{flag} yes = {{1}}, int64 two = {{2}}> {{
      turns, flags = Loop(n, {condition}) <
        body = l ({counter} i, {flag} go) => (on, turn, went) {{
          is_early = Less(i, two)
          shape = Shape(go)
          on = Reshape(is_early, shape)
          turn = Identity(i)
          went = Identity(go)
        }}>
    }}""")
    assert_like_onnxruntime(model, {"n": 1}, {"n": 9})


@pytest.mark.parametrize(
    ("domain", "op"), [("com.microsoft", "NoSuchLayer"), ("ai.onnx.ml", "TreeEnsembleRegressor")]
)
def test_a_refusal_names_the_domain(domain, op):
    model = make_model(
        [helper.make_node(op, ["x"], ["y"], domain=domain)], {"x": ("f", [1])}, ["y"]
    )
    with pytest.raises(oarlock.UnsupportedError, match=f"{domain}.{op}"):
        oarlock.InferenceSession(model)


def test_loop_states_may_swap_and_grow():
    model = parse("""g (int64 n, float[2,3] x) => (a, b, grown, stacked) {
      minus = Neg(x)
      a, b, grown, stacked = Loop(n, "", x, minus, x) <
        body = l (int64 i, bool go, float[2,3] p, float[2,3] q, float[N,3] all)
            => (bool on, float[2,3] p2, float[2,3] q2, float[M,3] more, float[2,3] item) {
          on = Identity(go)
          p2 = Identity(q)
          q2 = Identity(p)
          more = Concat<axis = 0>(all, p)
          f = Cast<to = 1>(i)
          item = Mul(x, f)
        }>
    }""")
    assert_like_onnxruntime(model, *({"n": n, "x": X} for n in (3, 0, 40, 1)))


def test_loop_ends_when_its_condition_does():
    model = parse("""g (bool start, float x) => (y, seen) <float limit = {100}> {
      y, seen = Loop("", start, x) <
        body = l (int64 i, bool go, float v) => (bool on, float twice, int64 turn) {
          twice = Add(v, v)
          on = Less(twice, limit)
          turn = Identity(i)
        }>
    }""")
    assert_like_onnxruntime(model, *({"start": s, "x": np.float32(3)} for s in (True, False)))


def test_nested_loops_read_weights_and_inputs_from_outside():
    model = parse("""
    g (float[N, 3] x, int64 turns) => (y, items) <
      float[3, 3] w = {1, 0, 2, -1, 1, 0, 0, 3, 1}, float[3] b = {1, 2, 3}, bool yes = {1}
    > {
      y, items = Loop(turns, yes, x) <
        body = outer (int64 i, bool go, float[N, 3] state) => (bool more, next, float[3] item) {
          more = Identity(go)
          item = Identity(b)
          next = Scan(x) <num_scan_inputs = 1, body = inner (float[3] row) => (float[3] out) {
            product = MatMul(row, w)
            total = ReduceSum<keepdims = 0>(state)
            shifted = Add(product, b)
            out = Add(shifted, total)
          }>
        }>
    }""")
    assert_like_onnxruntime(model, {"x": X, "turns": 3}, {"x": X[:1], "turns": 2})


def test_scan_follows_its_axes_and_directions():
    model = parse("""g (float[2] s, float[2,3] x, float[3,2] y) => (last, sums, plain) {
      last, sums, plain = Scan(s, x, y) <
        num_scan_inputs = 2, scan_input_axes = [-1, 0], scan_input_directions = [1, 0],
        scan_output_axes = [1, 0], scan_output_directions = [0, 1],
        body = b (float[2] sum, float[2] p, float[2] q) => (float[2] a, float[2] b, float[2] c) {
          c = Mul(p, q)
          a = Add(sum, c)
          b = Sub(a, s)
        }>
    }""")
    assert_like_onnxruntime(model, {"s": X[0, :2], "x": X, "y": X.T + 5})


def test_sequences_are_split_changed_and_joined():
    model = parse("""g (float[2,3] x, int64 at) => (n, item, joined, stacked)
        <int64 two = {2}, int64[3] sizes = {1, 0, 2}> {
      uneven = SplitToSequence<axis = -1>(x, two)
      listed = SplitToSequence<axis = 1>(x, sizes)
      columns = SplitToSequence<axis = 1, keepdims = 0>(x)
      n = SequenceLength(listed)
      item = SequenceAt(listed, at)
      longer = SequenceInsert(uneven, x, at)
      joined = ConcatFromSequence<axis = 1>(longer)
      fewer = SequenceErase(columns, at)
      stacked = ConcatFromSequence<axis = -1, new_axis = 1>(fewer)
    }""")
    assert_like_onnxruntime(model, *({"x": X, "at": at} for at in (0, 2, -1, -2)))
    with pytest.raises(oarlock.InvalidError, match="position 3 is out of range for a list of 3"):
        session(model).run(None, {"x": X, "at": np.array(3)})


def test_a_loop_can_build_a_sequence():
    model = parse("""g (int64 n) => (y) <int64 zero = {0}, int64 one = {1}> {
      empty = SequenceEmpty<dtype = 7>()
      all = Loop(n, "", empty) <
        body = l (int64 i, bool go, seq(int64[N]) s) => (bool on, seq(int64[N]) more) {
          on = Identity(go)
          item = Range(zero, i, one)
          more = SequenceInsert(s, item)
        }>
      y = ConcatFromSequence<axis = 0>(all)
    }""")
    assert_like_onnxruntime(model, {"n": 5}, {"n": 2})


FUNCTIONS = """
<domain: "local", opset_import: ["" : 19]>
Leaky <slope: float = 0.25> (v) => (w) { w = LeakyRelu<alpha: float = @slope>(v) }
<domain: "local", opset_import: ["" : 19, "local" : 1]>
Bounded <k> (v, low) => (w, unused) {
  t = local.Leaky<slope: float = @k>(v)
  w = Clip(t, low)
  unused = Neg(t)
}"""


def test_functions_take_attributes_defaults_and_absent_inputs():
    model = parse(
        """g (float[2,3] x) => (a, b, c) <float low = {-0.75}> {
          a = local.Leaky(x)
          b = local.Bounded<k = 0.5>(x, low)
          c = local.Bounded(x)
        }"""
        + FUNCTIONS
    )
    a, b, c = session(model).run(None, {"x": X})
    np.testing.assert_array_equal(a, np.maximum(X, X / 4))
    np.testing.assert_array_equal(b, np.maximum(X, X / 2).clip(-0.75))
    np.testing.assert_array_equal(c, a)


def calls(name, callee, times):
    body = " ".join(f"v{i + 1} = {callee}(v{i})" for i in range(times))
    return f'<domain: "local", opset_import: ["" : 19]> {name} (v0) => (v{times}) {{ {body} }}'


def test_functions_that_never_end_or_multiply_are_refused():
    main = "g (float x) => (y) { y = local.F0(x) }"
    with pytest.raises(oarlock.Error, match="max_nesting"):
        session(parse(main + calls("F0", "local.F0", 1)))
    levels = "".join(calls(f"F{i}", f"local.F{i + 1}", 10) for i in range(12))
    with pytest.raises(oarlock.Error, match="max_nodes"):
        session(parse(main + levels + calls("F12", "Identity", 1)))


def test_float16_weights_run_in_float32():
    rng = np.random.default_rng(1)
    x, w = (rng.normal(size=shape).astype(np.float16) for shape in ((1, 8, 1, 5), (4, 8, 1, 1)))
    nodes = [helper.make_node("Conv", ["x", "w"], ["c"]), helper.make_node("Relu", ["c"], ["y"])]
    model = make_model(nodes, {"x": (np.float16, x.shape)}, ["y"], {"w": w})
    (y,) = oarlock.InferenceSession(model).run(None, {"x": x})
    expected = np.einsum("nchw,mc->nmhw", x.astype(float), w[:, :, 0, 0].astype(float)).clip(0)
    np.testing.assert_allclose(y, expected.astype(np.float16), rtol=1e-3, strict=True)


def test_float16_is_rounded_only_at_casts_and_outputs():
    model = parse("""g (float16[2] x, float[2] f, bool c)
        => (float16[2] kept, float[2] rounded, float16[2] x, float16[2] chosen) {
      half = Cast<to = 10>(f)
      rounded = Cast<to = 1>(half)
      sum = Add(x, half)
      kept = Sub(sum, half)
      chosen = If(c) <
        then_branch = a () => (float16[2] p) {
          n = Shape(x)
          zeros = ConstantOfShape<value = float16[1] {0}>(n)
          p = Sub(zeros, kept)
        },
        else_branch = b () => (float16[2] q) { q = Identity(half) }>
    }""")
    x, f = np.array([0.25, 0.5], np.float16), np.array([2049, 4097], np.float32)
    ours = session(model)
    assert [arg.type for arg in ours.get_outputs()].count("tensor(float16)") == 3
    for c, chosen in ((True, -x), (False, f.astype(np.float16))):
        expected = [x, np.array([2048, 4096], np.float32), x, chosen]
        outputs = ours.run(None, {"x": x, "f": f, "c": np.array(c)})
        for actual, wanted in zip(outputs, expected, strict=True):
            np.testing.assert_array_equal(actual, wanted, strict=True)


WEIGHTS = np.arange(3000, dtype=np.float32)


def save_with_external_data(path, **entries):
    model = parse("g (float x) => (y) { y = Add(x, w) }")
    tensor = model.graph.initializer.add(name="w", data_type=TensorProto.FLOAT, dims=WEIGHTS.shape)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def assert_adds_the_weights(path):
    (y,) = oarlock.InferenceSession(path).run(None, {"x": np.array(1, np.float32)})
    np.testing.assert_array_equal(y, WEIGHTS + 1)


@pytest.mark.parametrize("offset", [0, 3, 4096])
def test_external_data_is_read_at_any_offset(tmp_path, offset):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/w..bin").write_bytes(bytes(offset) + WEIGHTS.tobytes() + b"more")
    path = save_with_external_data(tmp_path / "m.onnx", location="data/w..bin", offset=offset)
    assert_adds_the_weights(path)


def test_external_data_may_be_linked_like_its_model(tmp_path):
    save_with_external_data(tmp_path / "blobs/1", location="w.bin")
    (tmp_path / "blobs/2").write_bytes(WEIGHTS.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/m.onnx").symlink_to("../blobs/1")
    (tmp_path / "snapshot/w.bin").symlink_to("../blobs/2")
    assert_adds_the_weights(tmp_path / "snapshot/m.onnx")


def test_external_data_outside_the_folder_or_the_file_is_refused(tmp_path):
    outside, path = tmp_path / "model.bin", tmp_path / "model/m.onnx"
    outside.write_bytes(WEIGHTS.tobytes())
    path.parent.mkdir()
    (path.parent / "link.bin").symlink_to(outside)
    for location in ("../model.bin", outside, "link.bin", ""):
        with pytest.raises(oarlock.InvalidError, match="in the model's folder"):
            oarlock.InferenceSession(save_with_external_data(path, location=location))
    (path.parent / "w.bin").write_bytes(WEIGHTS.tobytes())
    for entries in ({"offset": 1}, {"offset": 2**64 - 1}, {"length": 2**64 - 1}):
        with pytest.raises(oarlock.InvalidError, match="past the end"):
            oarlock.InferenceSession(save_with_external_data(path, location="w.bin", **entries))
    with pytest.raises(oarlock.InvalidError, match="loaded by its path"):
        oarlock.InferenceSession(path.read_bytes())


@pytest.mark.parametrize("dtype", "?bBhHiIqQefd")
@pytest.mark.parametrize("raw", [False, True])
def test_tensors_are_read_from_raw_and_typed_fields(dtype, raw):
    array = np.array([[0, 1, -1], [-128, 77, -(2**40)]]).astype("i2" if dtype == "e" else "i8")
    array = array.astype(dtype)
    tensor = numpy_helper.from_array(array)
    if not raw:
        tensor = helper.make_tensor("", tensor.data_type, array.shape, array.ravel())
    model = make_model([helper.make_node("Constant", [], ["y"], value=tensor)], {}, ["y"])
    np.testing.assert_array_equal(
        oarlock.InferenceSession(model).run(None, {})[0], array, strict=True
    )
