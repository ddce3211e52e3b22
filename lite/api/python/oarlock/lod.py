"""Batches of sequences that differ in length, without padding."""

import operator
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InvalidError


class LoDTensor(np.ndarray[Any, np.dtype[Any]]):
    """An array whose rows form sequences: `lod` has a list of offsets for each level of nesting.

    With `lod=[[0, 2, 5]]`, rows 0 and 1 are one sequence and rows 2 to 4 the next. Slices and
    results of arithmetic have an empty `lod`, since their rows may be others.
    """

    lod: list[list[int]]

    def __new__(cls, data: ArrayLike, lod: Iterable[Iterable[int]]) -> "LoDTensor":
        tensor = np.asarray(data).view(cls)
        try:
            tensor.lod = [[operator.index(offset) for offset in level] for level in lod]
        except TypeError as error:
            raise InvalidError("a LoD is a list of lists of offsets, like [[0, 2, 5]]") from error
        if not all(0 <= offset < 2**63 for level in tensor.lod for offset in level):
            raise InvalidError(f"the offsets of LoD {tensor.lod} must be from 0 to the row count")
        return tensor

    def __array_finalize__(self, source: object) -> None:
        self.lod = []

    def __reduce__(self) -> tuple[Any, ...]:
        return LoDTensor, (np.asarray(self), self.lod)

    def __copy__(self) -> "LoDTensor":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "LoDTensor":
        return self.copy()

    def copy(self, order: Any = "C") -> "LoDTensor":
        return LoDTensor(np.asarray(self).copy(order), self.lod)

    @classmethod
    def from_sequences(cls, sequences: Sequence[ArrayLike]) -> "LoDTensor":
        """Joins sequences along their first axis."""
        arrays = [np.asarray(sequence) for sequence in sequences]
        if not arrays:
            raise InvalidError("from_sequences needs at least one sequence")
        # NumPy makes an empty list float64, which would spread to the rest.
        rows = np.concatenate([array for array in arrays if len(array)] or arrays)
        return cls(rows, [accumulate(map(len, arrays), initial=0)])

    def sequences(self) -> list[NDArray[Any]]:
        """Views of the innermost sequences."""
        if not self.lod:
            raise InvalidError("this tensor has no LoD")
        return [np.asarray(self)[start:end] for start, end in pairwise(self.lod[-1])]
