"""Giving memory back while a large model is moved."""

import ctypes
import gc
import mmap
import sys

import torch

_MADV_PAGEOUT = 21


def page_out(tensor: torch.Tensor) -> None:
    """Let Linux drop the pages of a tensor that is mapped from its file. No content is lost.

    All of a model's weights share one mapping, so a replaced table would otherwise stay resident.
    """
    storage = tensor.untyped_storage()
    is_mapped = tensor.is_cpu and not storage.resizable()
    if sys.platform == "linux" and is_mapped and tensor.is_contiguous():
        before = tensor.data_ptr() % mmap.PAGESIZE
        start, size = ctypes.c_void_p(tensor.data_ptr() - before), before + tensor.nbytes
        ctypes.CDLL(None).madvise(start, ctypes.c_size_t(size), _MADV_PAGEOUT)


def release_freed() -> None:
    gc.collect()
    trim_heap()


def trim_heap() -> None:
    """Return to the system what the C library keeps of freed tokenizers and tensors."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
