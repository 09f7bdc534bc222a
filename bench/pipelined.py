"""A product of NumPy arrays by cuBLAS, with its copies overlapped by hand through pinned memory."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import cupy as cp
import cupyx
import numpy as np

PIECE_ROWS = 64


class Product:
    """Keeps the buffers for `a @ b.T` of square matrices, whose result goes in tiles of this edge."""

    def __init__(self, n: int, edge: int) -> None:
        self.panels = [slice(start, start + edge) for start in range(0, n, edge)]
        count = len(self.panels)
        self.pinned = cupyx.empty_pinned((2, n, n))
        self.factors = cp.empty((2, n, n))
        self.pinned_tiles = cupyx.empty_pinned((count, count, edge, edge))
        self.tiles = cp.empty(self.pinned_tiles.shape)
        self.up, self.compute, self.down = (cp.cuda.Stream(non_blocking=True) for _ in range(3))
        self.packers, self.unpackers = (ThreadPoolExecutor(os.cpu_count()) for _ in range(2))
        self.drainer = ThreadPoolExecutor(1)

    @staticmethod
    def copy(pool: ThreadPoolExecutor, to: Any, source: Any) -> list[Future[None]]:
        pieces = (slice(row, row + PIECE_ROWS) for row in range(0, len(source), PIECE_ROWS))
        return [pool.submit(np.copyto, to[rows], source[rows]) for rows in pieces]

    def multiply(self, i: int, j: int, result: Any) -> Future[list[Future[None]]]:
        rows, cols = self.panels[i], self.panels[j]
        self.compute.wait_event(self.up.record())
        with self.compute:
            cp.dot(self.factors[0, rows], self.factors[1, cols].T, out=self.tiles[i, j])
        self.down.wait_event(self.compute.record())
        self.tiles[i, j].get(self.down, out=self.pinned_tiles[i, j], blocking=False)
        arrived = self.down.record()

        def unpack() -> list[Future[None]]:
            arrived.synchronize()
            return self.copy(self.unpackers, result[rows, cols], self.pinned_tiles[i, j])

        return self.drainer.submit(unpack)

    def __call__(self, a: Any, b: Any) -> Any:
        result, tiles = np.empty(a.shape), []
        order = [(side, k, rows) for k, rows in enumerate(self.panels) for side in (0, 1)]
        packing = [
            self.copy(self.packers, self.pinned[side, rows], (a, b)[side][rows])
            for side, _, rows in order
        ]
        for (side, k, rows), pieces in zip(order, packing):
            for piece in pieces:
                piece.result()
            self.factors[side, rows].set(self.pinned[side, rows], self.up)
            ready = [(i, k) for i in range(k + 1)] if side else [(k, j) for j in range(k)]
            tiles += [self.multiply(i, j, result) for i, j in ready]
        for tile in tiles:
            for piece in tile.result():
                piece.result()
        return result
