import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from eigenspec.reading.narrowing import Narrowed

TYPED = st.builds("{}e-{}".format, st.integers(-(10**7), 10**7), st.integers(0, 8)).map(float)
SHAPES = array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=5)


@given(arrays(float, SHAPES, elements=TYPED | st.floats()), st.sampled_from("CF"))
def test_every_bit_comes_back(block, order):
    found = Narrowed.of(block.copy(order)).block()
    assert (found.shape, found.tobytes()) == (block.shape, block.tobytes())


def test_readings_take_half_the_space_and_long_numbers_stay_whole():
    readings = [[-0.0, 1013.25, 0.000123, 121.123456], [np.nan, 998.1, 0.004, 25.000001]]
    narrowed = Narrowed.of(np.array(readings))
    assert narrowed.narrow.tolist() == [True, True, True, False]
    assert narrowed.singles.dtype == np.float32
