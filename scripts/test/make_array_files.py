#!/usr/bin/env python3
"""Writes testdata/arrays with NumPy, h5py and safetensors, which the tests then do not need.

Unless its name says otherwise, each array holds ROWS, whose columns have the means 3, 4 and 6.
"""

import json
import struct
from pathlib import Path

import h5py
import numpy as np
import safetensors.numpy
from scipy import sparse

FOLDER = Path(__file__).resolve().parents[2] / "testdata" / "arrays"
ROWS = np.array([[1, 2, 3], [2, 2, 4], [4, 5, 8], [5, 7, 9]])
NAMES = ["ant", "bee", "cricket, mole", "drône"]
# Several times what is read at once. Row i is (i % 100, i % 10, 1), so the means are 49.5, 4.5, 1.
LONG = np.stack([np.arange(300_000) % 100, np.arange(300_000) % 10, np.ones(300_000)], axis=1)


def write_npz() -> None:
    np.savez(FOLDER / "one.npz", ROWS.astype("f4"))
    np.savez(
        FOLDER / "several.npz",
        half=ROWS.astype("f2"),
        fortran=np.asfortranarray(ROWS.astype("f8")),
        names=np.array(NAMES),
        classes=np.array([0, 0, 1, 1]),
    )
    np.savez_compressed(FOLDER / "one-deflated.npz", ROWS.astype("i2"))
    np.savez_compressed(FOLDER / "deflated.npz", rows=ROWS.astype("i2"), long=LONG.astype("f4"))


def write_sparse_npz() -> None:
    # Row 1's entries are out of order and split one value in two, and row 2 has none.
    data, indices, starts = [1, 2, 3, 0.5, 0.5, 4], [0, 7, 1999, 7, 7, 1999], [0, 2, 5, 5, 6]
    matrix = sparse.csr_matrix((np.array(data, "f4"), indices, starts), shape=(4, 2000))
    sparse.save_npz(FOLDER / "csr.npz", matrix)
    sparse.save_npz(FOLDER / "csc.npz", matrix.tocsc())
    sparse.save_npz(
        FOLDER / "csr-narrow.npz", sparse.csr_array(ROWS.astype("i8")), compressed=False
    )
    matrix.indices[0] = 2000
    sparse.save_npz(FOLDER / "csr-outside.npz", matrix)


def write_safetensors() -> None:
    safetensors.numpy.save_file({"rows": ROWS.astype("f4")}, FOLDER / "one.safetensors")
    tensors = {name: ROWS.astype(name) for name in ("float16", "float64", "int8", "uint8", "int64")}
    tensors["layer:0.cube"] = ROWS.astype("f4").reshape(4, 1, 3)
    safetensors.numpy.save_file(tensors, FOLDER / "several.safetensors", {"note": "a test"})
    # NumPy has no bfloat16, which is the upper half of a float32.
    data = (ROWS.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
    header = json.dumps({"rows": {"dtype": "BF16", "shape": [4, 3], "data_offsets": [0, 24]}})
    contents = struct.pack("<Q", len(header)) + header.encode() + data
    (FOLDER / "bfloat16.safetensors").write_bytes(contents)


def write_hdf5() -> None:
    with h5py.File(FOLDER / "one.h5", "w", userblock_size=512) as file:
        file["group/rows"] = ROWS.astype("f4")
    with h5py.File(FOLDER / "several.hdf5", "w") as file:
        file["half"] = ROWS.astype("f2")
        file["group/big-endian"] = ROWS.astype(">i4")
        file["link"] = h5py.SoftLink("/half")
        file["names"] = np.array(NAMES, dtype=h5py.string_dtype())
        file["flags"] = np.array([False, False, True, True])
        file.create_dataset("chunked", data=ROWS.astype("f8"), chunks=(3, 2), fletcher32=True)
        file.create_dataset("gzip", data=ROWS.astype(">f8"), chunks=(3, 2), compression="gzip")
        long = LONG.astype("f4")
        file.create_dataset("long", data=long, chunks=(70_000, 2), compression="gzip", shuffle=True)
    with h5py.File(FOLDER / "lzf.h5", "w") as file:
        file.create_dataset("long", data=long[:3000], compression="lzf", shuffle=True)
    with h5py.File(FOLDER / "refused.h5", "w") as file:
        file.create_dataset("unwritten", shape=(10**9, 3), dtype="f4")
        file.create_dataset("partly", shape=(10**9, 3), dtype="f4", chunks=(4, 3))[:4] = ROWS
        file.create_dataset("unknown", data=ROWS, compression=300, allow_unknown_filter=True)
        file["records"] = np.zeros(2, dtype=[("x", "f4"), ("y", "f4")])
        file["elsewhere"] = h5py.ExternalLink("one.h5", "group/rows")
        layout = h5py.VirtualLayout(shape=(4, 3), dtype="f4")
        layout[:] = h5py.VirtualSource("absent.h5", "rows", shape=(4, 3))
        file.create_virtual_dataset("virtual", layout)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_npz()
    write_sparse_npz()
    write_safetensors()
    write_hdf5()
