"""Writes this folder's files with NumPy. Run it here: python make.py"""
import numpy as np

counting = np.arange(24).reshape(2, 3, 4)
arrays = {}
for code in "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split():
    values = {"b": counting % 3 == 0, "u": counting, "i": counting - 5, "f": counting / 4 - 1, "c": counting - 2j * counting}[code[0]]
    arrays[code + " little C"] = values.astype("<" + code)
    arrays[code + " big F"] = np.asfortranarray(values.astype(">" + code))
np.savez_compressed("types.npz", **arrays)

np.savez("shapes.npz", scalar=2.5, flag=True, count=7, one=[1.5], empty=np.zeros((0, 3)), no_ints=np.zeros(0, "i4"),
         halves=np.array([2.0**-24, -3e-5, 65504, -np.inf], "f2"),
         mask=np.array([0, 255, 1], "u1").view(bool), **{"größe/層 1.npy": [1.0, 2.0]})
np.save("matrix.npy", np.arange(6.0).reshape(3, 2).T)
with open("version2.npy", "wb") as file:
    np.lib.format.write_array(file, np.arange(3.0), version=(2, 0))
np.savez("model.npz", w=np.arange(6.0).reshape(3, 2).T, rate=0.25, **{"norm.running_mean": [1.0, 2, 3], "norm.running_var": [4.0, 5, 6]})

np.save("strings.npy", ["a", "b"])
np.save("records.npy", np.zeros(2, [("a", "f8"), ("b", "i4")]))
np.save("objects.npy", np.array([None]))
