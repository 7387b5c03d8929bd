import threading
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokbuild.system.work_stealing import share_out

STREAMS = st.lists(st.integers(), max_size=4)


@given(st.lists(st.lists(STREAMS, min_size=1, max_size=5), max_size=6), st.integers(1, 5))
def test_every_item_goes_to_one_thread(runs, threads):
    shares = share_out([map(iter, run) for run in runs], threads, list)
    assert sorted(chain(*shares)) == sorted(chain(*chain(*runs)))


def test_a_thread_without_a_run_takes_from_the_far_end_of_another():
    begun, helped = threading.Event(), threading.Event()

    def slow(items):
        first = next(items)
        begun.set()
        helped.wait(30)
        return [first, *items]

    def helping(items):
        begun.wait(30)
        taken = list(items)
        helped.set()
        return taken

    roles = [slow, helping]
    shares = share_out([map(iter, ["ab", "cd", "ef"])], 2, lambda items: roles.pop()(items))
    assert sorted(map("".join, shares)) == ["a", "efcdb"]


def test_a_failure_leaves_the_rest_of_a_run_unread():
    def broken():
        raise OSError("gone")
        yield

    later = iter("ab")
    with pytest.raises(OSError, match="gone"):
        share_out([[broken(), later]], 1, list)
    assert list(later) == ["a", "b"]
