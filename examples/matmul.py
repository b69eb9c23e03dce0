"""C = A B. A slice is its callee's section, so any call may move to another node."""

import demac
from demac import In, Out, f32


@demac.tp
async def matmul(a: In[f32], b: In[f32], c: Out[f32]):
    rows, inner = a.shape
    if rows > 1:
        top = rows // 2
        await demac.gather(matmul(a[:top], b, c[:top]), matmul(a[top:], b, c[top:]))
        return
    for i in range(rows):
        for j in range(b.shape[1]):
            c[i, j] = sum(a[i, k] * b[k, j] for k in range(inner))
