import os
from concurrent.futures import ThreadPoolExecutor
from threading import get_ident

import pytest

from napari_quboseg.crew import WORTH_THREADS, Crew


@pytest.fixture(autouse=True)
def several_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 4)


def works_alone():
    with Crew(WORTH_THREADS, lambda: None) as crew:
        return set(crew.run(get_ident, [()] * 8)) == {get_ident()}


def test_only_one_thread_at_a_time_has_helpers():
    with ThreadPoolExecutor(1) as other:
        with Crew(WORTH_THREADS, lambda: None):
            assert not works_alone()
            assert other.submit(works_alone).result()
        assert not other.submit(works_alone).result()


def test_a_cancel_frees_the_cores():
    def cancel():
        raise KeyError

    with pytest.raises(KeyError), Crew(WORTH_THREADS, cancel) as crew:
        crew.over_spans(str, 100, 1)
    with ThreadPoolExecutor(1) as other:
        assert not other.submit(works_alone).result()
