import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose

import paddle
from paddle.audio import features, functional


@pytest.mark.parametrize(
    ("hz", "mels", "htk"), [(500, 7.5, False), (6400, 42, False), (6300, 2595, True)]
)
def test_the_mel_scales(hz, mels, htk):
    for wrap in (float, lambda x: paddle.to_tensor(float(x))):
        assert_allclose(functional.hz_to_mel(wrap(hz), htk), mels, rtol=1e-6)
        assert_allclose(functional.mel_to_hz(wrap(mels), htk), hz, rtol=1e-5)
    assert_allclose(functional.mel_frequencies(3, 0, hz, htk)[[0, 2]], [0, hz], rtol=1e-6)


def test_filters_are_triangles_of_unit_area():
    plain = functional.compute_fbank_matrix(1600, 16, 3, norm=None)
    assert_allclose(plain[1], [0, 0, 0, 0.5, 1, 0.5, 0, 0, 0], atol=1e-6)
    assert_allclose(functional.compute_fbank_matrix(1600, 16, 3).sum(1) * 100, 1, rtol=1e-6)


def test_decibels_stay_within_reach_of_the_loudest():
    powers = paddle.to_tensor([0.0, 1, 1000])
    assert_allclose(functional.power_to_db(powers, 10.0, top_db=50), [-30, -10, 20], rtol=1e-6)
    assert_allclose(functional.power_to_db(powers, top_db=None)[0], -100, rtol=1e-6)


def test_a_tone_lands_in_its_bin():
    tone = paddle.to_tensor(np.cos(np.arange(64) * np.pi / 4)[None], "float32")
    spectrum = features.Spectrogram(16, 16, center=False)(tone)
    assert_allclose(spectrum[0, :, 0], [0, 2, 4, 2, 0, 0, 0, 0, 0], atol=1e-5)


def test_cepstra_are_the_cosine_transform_of_the_decibels():
    options = {"sr": 8000, "n_fft": 64, "n_mels": 6}
    wave = paddle.to_tensor(np.random.default_rng(0).normal(size=(2, 100)), "float32")
    powers = features.MelSpectrogram(hop_length=16, **options)(wave).numpy()
    expected = scipy.fft.dct(10 * np.log10(powers), axis=1, norm="ortho")[:, :4]
    assert_allclose(features.MFCC(n_mfcc=4, **options)(wave), expected, rtol=1e-4, atol=1e-4)


def test_bad_settings_are_named():
    with pytest.raises(ValueError, match="n_mfcc=40, expected at most n_mels=8"):
        features.MFCC(n_mels=8)
    with pytest.raises(ValueError, match="power_to_db: got"):
        functional.power_to_db(paddle.ones([1]), amin=0)
