from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paddle
from paddle import inference, nn
from paddle.static import InputSpec


class Summing(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 1, nn.initializer.Constant(1))
        self.register_buffer("total", paddle.zeros([]))

    def forward(self, x):
        self.total += x.sum()
        return self.linear(x), self.total, x


@pytest.fixture
def config(tmp_path):
    paddle.jit.save(Summing(), tmp_path / "m", [InputSpec([None, 2])])
    return inference.Config(str(tmp_path / "m.json"), str(tmp_path / "m.pdiparams"))


def test_handles(config):
    config.enable_memory_optim(), config.switch_ir_optim(False), config.disable_gpu()
    predictor = inference.create_predictor(config)
    assert predictor.get_input_names() == ["x"] and not config.ir_optim()
    x = predictor.get_input_handle("x")
    y, total, same = map(predictor.get_output_handle, predictor.get_output_names())
    assert x.shape() == [-1, 2] and y.type() == inference.DataType.FLOAT32
    with pytest.raises(RuntimeError, match="'x' has no data"):
        predictor.run()
    for batch in 3, 1:
        data = np.ones((2, batch), ">f4").T
        x.reshape(data.shape), x.copy_from_cpu(data)
        data[:] = 9
        predictor.run()
        assert y.copy_to_cpu().tolist() == [[2]] * batch and same.shape() == [batch, 2]
    assert total.copy_to_cpu() == 8
    for wrong in np.ones((1, 2)), np.ones((1, 3), "f"), np.ones(2, "f"):
        with pytest.raises(ValueError, match=r"expected float32\[-1, 2\]"):
            x.copy_from_cpu(wrong)


def test_lists_give_tensors_of_their_own(config):
    predictor, x = inference.create_predictor(config), paddle.ones([1, 2])
    first, second = predictor.run([x]), predictor.run([x.numpy()])
    first[2].zero_()
    assert [first[1].item(), second[1].item(), x.sum().item()] == [2, 4, 2]


def test_each_predictor_of_a_pool_has_its_own_state(config):
    pool = inference.PredictorPool(config, 4)

    def work(n):
        return [pool.retrieve(n).run([paddle.full([n + 1, 2], 0.5)]) for _ in range(20)][-1][1]

    with ThreadPoolExecutor(4) as threads:
        assert [x.item() for x in threads.map(work, range(4))] == [20, 40, 60, 80]


def test_ways_to_name_a_model(config, tmp_path):
    from_memory = inference.Config()
    text, data = ((tmp_path / name).read_bytes() for name in ("m.json", "m.pdiparams"))
    from_memory.set_model_buffer(text, len(text), data, len(data))
    others = [(tmp_path,), (tmp_path, "m"), (tmp_path / "m",), (config,), (from_memory,)]
    for arguments in others:
        assert inference.create_predictor(inference.Config(*arguments)).get_input_names() == ["x"]


def test_absent_engines_raise(config):
    with pytest.raises(NotImplementedError, match="TensorRT"):
        config.enable_tensorrt_engine(workspace_size=1)
    with pytest.raises(NotImplementedError, match="precision"):
        config.enable_use_gpu(100, 0, inference.PrecisionType.Half)


def test_settings_that_the_suites_make_leave_results_alone(config):
    x = [paddle.to_tensor([[1.001, 2.0]])]
    expected = inference.create_predictor(config).run(x)[0].numpy()
    config.exp_disable_mixed_precision_ops({"feed", "fetch"})
    config.exp_disable_tensorrt_ops(["reshape2"])
    config.enable_custom_passes(["add_shadow_output_after_dead_parameter_pass"], True)
    config.enable_low_precision_io()
    config.set_xpu_device_id(1)
    config.pass_builder().delete_pass("fc_fuse_pass")
    assert config.pass_builder().all_passes() == [] and not config.use_xpu()
    assert config.tensorrt_precision_mode() == inference.PrecisionType.Float32
    np.testing.assert_array_equal(inference.create_predictor(config).run(x)[0].numpy(), expected)
