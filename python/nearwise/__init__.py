"""Exact similarity search.

>>> import nearwise as nw
>>> scores, ids = nw.knn([[0, 0], [3, 4], [1, 0]], [2, 0], k=2)
>>> scores.tolist(), ids.tolist()
([1.0, 0.6], [2, 1])

Every answer is the one that scoring each pair in float64 would give, and equal scores go to the earlier item.
`knn` searches once; an `Index` is for searching the same items again and again.
"""

from nearwise import _native
from nearwise._native import Index, Report, devices, knn

__all__ = ["Index", "Report", "__version__", "devices", "knn"]
__version__ = _native.version()
