"""The binding's capture and replay."""

import numpy as np
import pytest

import torchtpu as tp


def test_a_replay_works_on_the_values_of_the_moment():
    x, total = tp.asarray([1.0, 2.0]), tp.zeros(2)
    with tp.Graph() as graph:
        total += x
        doubled = total * 2
    assert np.asarray(total).tolist() == [0, 0]
    graph.replay()
    x[:] = tp.asarray([10.0, 20.0])
    graph.replay()
    assert np.asarray(doubled).tolist() == [22, 44]
    with pytest.raises(tp.Error, match="has a capture already"), graph:
        pass


def test_an_exception_drops_the_capture():
    x, graph = tp.asarray([1.0, 2.0]), tp.Graph()

    def update_and_read():
        x[:] = 0
        np.asarray(x)

    with pytest.raises(tp.Error, match="a read on the host"), graph:
        update_and_read()
    assert np.asarray(x + 1).tolist() == [2, 3]
    with pytest.raises(tp.Error, match="no capture to replay"):
        graph.replay()
